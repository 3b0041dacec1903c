package discover_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

// counter lists the calls on a machine's files.
type counter struct {
	host.Machine
	calls []string
}

func (c *counter) on(call, path string) host.Machine {
	c.calls = append(c.calls, call+" "+path)
	return c.Machine
}

func (c *counter) Stat(p string) (fs.FileInfo, error)    { return c.on("Stat", p).Stat(p) }
func (c *counter) Readlink(p string) (string, error)     { return c.on("Readlink", p).Readlink(p) }
func (c *counter) Resolve(p string) (string, error)      { return c.on("Resolve", p).Resolve(p) }
func (c *counter) Binary(p string) (binfile.Info, error) { return c.on("Binary", p).Binary(p) }

func (c *counter) List(p string, keep func(string) bool) ([]string, error) {
	return c.on("List", p).List(p, keep)
}

func (c *counter) Lines(p string, limit int, keep func(string) bool) ([]host.Line, error) {
	return c.on("Lines", p).Lines(p, limit, keep)
}

func pathOf(entries int, last string) string {
	var path strings.Builder
	for i := range entries - 1 {
		fmt.Fprintf(&path, "/tools/%d/bin:", i)
	}
	return "env PATH=" + path.String() + last
}

// The toolkit has every component, and its nvcc comes last on PATH.
func TestCallsOfAFreshFind(t *testing.T) {
	t.Parallel()
	const root = "/usr/local/cuda-13.0"
	parts := []string{
		sketch.Installer(root, "13.0"), "link /usr/local/cuda -> cuda-13.0", "env CUDA_HOME=/usr/local/cuda", pathOf(10, "/usr/local/cuda/bin"),
		"in " + root, "binary nvvm/lib64/libnvvm.so.4", "file extras/CUPTI/include/cupti.h", "binary extras/CUPTI/lib64/libcupti.so.13",
	}
	for name := range strings.FieldsSeq("cublas.so.13 cufft.so.12 curand.so.10 cusolver.so.12 cusparse.so.12 nvJitLink.so.13 cudnn.so.9 nccl.so.2") {
		parts = append(parts, "binary targets/x86_64-linux/lib/lib"+name)
	}
	machine := &counter{Machine: sketch.Machine(t, "linux", parts...)}
	result, err := discover.Find(discover.Query{Machine: machine})
	require.NoError(t, err)
	require.Equal(t, component.Names()[:16], result.Chosen.Components[:16])
	t.Log(len(machine.calls), "calls")
	assert.LessOrEqual(t, len(machine.calls), 60, strings.Join(machine.calls, "\n"))
}

// growing gives machines that are larger in one way, by a factor.
var growing = map[string]func(factor int) []string{
	"PATH entries": func(factor int) []string {
		return []string{pathOf(100*factor, "/sdk/bin"), sketch.Installer("/sdk", "12.9")}
	},
	"installations": func(factor int) (parts []string) {
		for i := range 10 * factor {
			parts = append(parts, sketch.Installer(fmt.Sprint("/opt/cuda-", i), "12.9"))
		}
		return parts
	},
}

func TestCallsGrowNoFasterThanTheInput(t *testing.T) {
	t.Parallel()
	for name, parts := range growing {
		calls := func(factor int) int {
			machine := &counter{Machine: sketch.Machine(t, "linux", parts(factor)...)}
			_, err := discover.FindAll(discover.Query{Machine: machine})
			require.NoError(t, err)
			return len(machine.calls)
		}
		assert.LessOrEqual(t, calls(10), 10*calls(1), name)
	}
}

func BenchmarkFindAll(b *testing.B) {
	for _, name := range []string{"PATH entries", "installations"} {
		for _, factor := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s x%d", name, factor), func(b *testing.B) {
				query := discover.Query{Machine: sketch.Machine(b, "linux", growing[name](factor)...)}
				for b.Loop() {
					if _, err := discover.FindAll(query); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
