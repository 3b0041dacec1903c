package compute

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// slowCompiler is an engine whose builds each wait for their outcome.
type slowCompiler struct {
	engine
	outcomes         chan error
	builds, unloaded atomic.Int32
}

type (
	builtModule   struct{ compiler *slowCompiler }
	builtFunction struct{ function }
)

func (c *slowCompiler) build(unit, bool) (module, error) {
	c.builds.Add(1)
	return &builtModule{c}, <-c.outcomes
}
func (*slowCompiler) fingerprint(unit unit) *jitcache.Fingerprint {
	return new(jitcache.Input).Fingerprints(unit.text)[0]
}
func (*builtModule) equal(module) bool                 { return false }
func (*slowCompiler) wait() error                      { return nil }
func (*slowCompiler) close() error                     { return nil }
func (*builtModule) function(string) (function, error) { return builtFunction{}, nil }
func (m *builtModule) unload() error                   { m.compiler.unloaded.Add(1); return nil }
func (builtFunction) limits() groupLimits              { return groupLimits{} }

func TestGoroutinesShareOneBuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		compiler := &slowCompiler{outcomes: make(chan error)}
		device := newDevice(DeviceInfo{Backend: OpenCL}, compiler)
		const askers = 20
		// ask returns the number of builds that the askers start, once they are all waiting.
		ask := func(program Program, outcome error) int {
			results := make(chan error)
			for i := range askers {
				go func() {
					_, err := device.Kernel(program, string(rune('a'+i)))
					results <- err
				}()
			}
			synctest.Wait()
			require.NoError(t, device.Wait(), "a build does not hold up the queue")
			builds := int(compiler.builds.Swap(0))
			for range builds {
				compiler.outcomes <- outcome
			}
			for range askers {
				require.ErrorIs(t, <-results, outcome)
			}
			return builds
		}
		source := Source{Text: "source"}
		assert.Equal(t, 1, ask(Program{OpenCL: source}, errors.New("the disk is full")))
		assert.Equal(t, 1, ask(Program{OpenCL: source}, nil), "a failure is not kept")
		assert.Equal(t, 0, ask(Program{OpenCL: source, CUDA: Source{Text: "not this device's"}}, nil))
		assert.Equal(t, 1, ask(Program{OpenCL: source, Options: []string{"-DA", "-DB"}}, nil))
		assert.Equal(t, 1, ask(Program{OpenCL: source, Options: []string{"-DA-DB"}}, nil))
		assert.Equal(t, askers, ask(Program{OpenCL: source, NoCache: true}, nil))

		require.NoError(t, device.Close())
		assert.EqualValues(t, 3+askers, compiler.unloaded.Load())
	})
}

func TestSourceRefusals(t *testing.T) {
	huge := filepath.Join(t.TempDir(), "huge")
	require.NoError(t, os.WriteFile(huge, nil, 0o644))
	require.NoError(t, os.Truncate(huge, maxSourceSize+1))
	for want, source := range map[string]Source{
		"both a Text and a File": {Text: "a", File: "b"},
		"not a regular file":     {File: t.TempDir()},
		"limit of 64 MiB":        {File: huge},
		"NUL byte at offset 1":   {Text: "a\x00"},
		"line break":             {Text: "a", Options: []string{"-DA=1\n#error"}},
		"in the same element":    {Text: "a", Options: []string{"-I", "include"}},
	} {
		_, err := Program{CUDA: source}.unit(CUDA)
		require.ErrorIs(t, err, ErrArgument, want)
		require.ErrorContains(t, err, want)
	}
}

func TestOpenCLInput(t *testing.T) {
	var input openCLInput
	for _, option := range []string{"-DF(x)=x + 1", "-I/no such/directory", "-cl-std=CL1.2"} {
		require.NoError(t, input.add(option))
	}
	assert.Equal(t, "#undef F\n#define F(x) x + 1\n\n#line 1\ntext", input.source("text"))
	assert.Equal(t, `-cl-kernel-arg-info -I "/no such/directory" -cl-std=CL1.2`, input.options())
	require.ErrorIs(t, input.add(`-I/no"such`), ErrArgument)
}

func TestVendorOf(t *testing.T) {
	for name, want := range map[string]Vendor{
		"NVIDIA Corporation": NVIDIA, "Advanced Micro Devices, Inc.": AMD, "AMD": AMD, "AuthenticAMD": AMD,
		"Intel(R) Corporation": Intel, "Intel": Intel, "GenuineIntel": Intel,
		"Intelligent Chips": "Intelligent Chips", "The pocl project": "The pocl project", "": "",
	} {
		assert.Equal(t, want, vendorOf(name))
	}
}
