package version

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRanges(t *testing.T) {
	all := []Version{Unknown(), {11, 8}, {12, UnknownMinor}, {12, 0}, {12, 4}, {12, 9}, {12, 10}, {13, 0}}
	for text, want := range map[string]string{
		"":                 ",11.8,12,12.0,12.4,12.9,12.10,13.0",
		"12":               "12,12.0,12.4,12.9,12.10",
		"12.x":             "12,12.0,12.4,12.9,12.10",
		"12.4":             "12.4",
		"\"12.4.1\"\r":     "12.4",
		"CU124":            "12.4",
		"cu12":             "12,12.0,12.4,12.9,12.10",
		">=cu118,<cu124":   "11.8,12.0",
		"cu1210":           "12.10",
		"12.1":             "",
		">12.9":            "12.10,13.0",
		">12":              "13.0",
		"<=12":             "11.8,12,12.0,12.4,12.9,12.10",
		">= 12.2, <13":     "12.4,12.9,12.10",
		">=12,!=12.4,<=13": "12.0,12.9,12.10,13.0",
	} {
		r, err := ParseRange(text)
		require.NoError(t, err, text)
		var held []string
		for _, v := range all {
			if r.Contains(v) {
				held = append(held, v.String())
			}
		}
		assert.Equal(t, want, strings.Join(held, ","), text)
	}
}

func TestMisspeltRanges(t *testing.T) {
	for _, text := range []string{"twelve", "12,", "=>12", "~12", "12..4", "-12", "124", "cu", "cu1", "cuda12", "0", "12 13", strings.Repeat("12,", 100) + "12"} {
		_, err := ParseRange(text)
		assert.ErrorIs(t, err, ErrSyntax, text)
	}
}

func TestEndsBefore(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "11": true, "11.8": true, "<12": true, "<12.0": true, ">=10,<=11": true,
		"<12.1": false, "<=12": false, ">=11": false, "!=11": false, "12": false,
	} {
		r, err := ParseRange(text)
		require.NoError(t, err)
		assert.Equal(t, want, r.EndsBefore(12), text)
	}
}

func TestPatchNumbers(t *testing.T) {
	releases := []string{"12", "12.3.2", "12.4", "12.4.0", "12.4.1", "12.5.0"}
	for text, want := range map[string]string{
		"12.4":            "12.4 12.4.0 12.4.1",
		"12.4.0":          "12.4 12.4.0",
		"=v12.4.1":        "12.4 12.4.1",
		">12.4.0":         "12.4 12.4.1 12.5.0",
		">=12.4.1,<12.5":  "12.4 12.4.1",
		"<12.4.0":         "12.3.2",
		"12.4,!=12.4.1":   "12.4 12.4.0",
		"12.4.0,12.4.1":   "",
		"12.4.131":        "12.4 12.4.0 12.4.1", // nvcc's build number.
		"12.4.1,>=12,<13": "12.4 12.4.1",
	} {
		r, err := ParseRange(text)
		require.NoError(t, err, text)
		allowed := slices.DeleteFunc(slices.Clone(releases), func(release string) bool { return !r.Allows(release) })
		assert.Equal(t, want, strings.Join(allowed, " "), text)
		assert.Equal(t, want == "", r.IsEmpty(), text)
	}
}

// Whatever the range, a version whose patch is unknown is in it if, and only if, one of its releases is.
func FuzzParseRange(f *testing.F) {
	f.Add(">=12.2,<13", 12040)
	f.Add("v12.*", 11080)
	f.Add(">12.4.0,!=12.4.2", 12040)
	f.Fuzz(func(t *testing.T, text string, number int) {
		r, err := ParseRange(text)
		v := Decode(number)
		if err != nil || !v.Exact() || v.Major > maxMajor {
			return
		}
		some := false
		for patch := range maxPatch + 1 {
			some = some || r.Allows(fmt.Sprintf("%s.%d", v, patch))
		}
		require.Equal(t, some, r.Contains(v))
	})
}
