package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheChangelogAllowsARemoval(t *testing.T) {
	const changelog = "`toolkit.Old` and `driver.Pool.Size` are gone, and so are `cuda-env info --old` and `json install --list [].old`."
	for feature, announced := range map[string]bool{
		"toolkit.Old type struct":                      true,
		"toolkit.Old[T any] type struct":               true,
		"toolkit.Old.Name field string":                true,
		"toolkit.Older type struct":                    false,
		"driver.Pool.Size pointer method func() (int)": true,
		"driver.Pool.Trim pointer method func() ()":    false,
		"driver.Pool type struct":                      false,
		"cuda-env info --old bool":                     true,
		"cuda-env info --json bool":                    false,
		"cuda-env info":                                false,
		"json install --list [].old string or null":    true,
		"json install --list [].root string":           false,
	} {
		assert.Equal(t, announced, isAnnounced(feature, changelog), feature)
	}
}
