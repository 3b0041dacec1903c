package cudadouble

import (
	"testing"
	"unsafe"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

// Probe looks into a double that this process has loaded, or will load.
type Probe struct {
	tb    testing.TB
	table *ccall.Table
}

// NewProbe loads the double at file, which reads its settings, and keeps it loaded until the test ends.
func NewProbe(tb testing.TB, file string) *Probe {
	tb.Helper()
	library, err := dlinfo.Open(file)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = library.Close() })
	return &Probe{tb: tb, table: ccall.NewTable(library)}
}

func (p *Probe) must(result uintptr, err error) uintptr {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatal(err)
	}
	return result
}

// Calls returns how often a function has been called.
func (p *Probe) Calls(symbol string) int {
	p.tb.Helper()
	name := []byte(symbol + "\x00")
	return int(int32(p.must(p.table.Func("double_calls").Call1(uintptr(unsafe.Pointer(&name[0]))))))
}

// LiveObjects counts the contexts, allocations and other handles that have not been freed.
func (p *Probe) LiveObjects() int {
	p.tb.Helper()
	return int(int32(p.must(p.table.Func("double_live_objects").Call0())))
}

// Overlaps counts the calls that were made during a capture which forbids them. The real driver can crash on those.
func (p *Probe) Overlaps() int {
	p.tb.Helper()
	return int(int32(p.must(p.table.Func("double_overlaps").Call0())))
}

// GraphicsObject stands in for OpenGL or Direct3D. It makes an image with four bytes a texel or, with a height
// of 0, a buffer of width bytes, and returns its content.
func (p *Probe) GraphicsObject(name uintptr, width, height int) []byte {
	p.tb.Helper()
	content := p.must(p.table.Func("double_graphics_object").Call3(name, uintptr(width), uintptr(height)))
	return unsafe.Slice((*byte)(ccall.Pointer(content)), max(width, 4*width*height))
}
