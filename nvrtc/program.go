package nvrtc

import (
	"hash/maphash"
	"maps"
	"slices"

	"github.com/cudaenv/cudaenv/internal/batch"
	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// Program is compiled code. It is plain data, which needs no Close.
type Program struct {
	PTX          string
	Cubin        []byte            // Nil unless the architecture is a real one, "sm_...".
	LTOIR        []byte            // With the flag -dlto, in place of both. It is input for [Compiler.Link].
	Architecture string            // What was compiled for. Empty for NVRTC's default.
	LoweredNames map[string]string // From each of [Options.Names] to its symbol in the module.
	Log          string            // The compiler's warnings.
	Cached       bool              // It was read from the kernel cache.

	shared   *sharedImage // The code of the batch in which CompileAll compiled the program. Nil if it was compiled alone.
	index    int          // The position of the program's source in that batch.
	imageSum uint64       // If shared is set, the hash of the image as the caller received it.
}

// sharedImage is the code of a batch: several sources that were compiled as one program. In it, the kernel "k" of the
// source at index i is called "k" + batch.Suffix(i).
type sharedImage struct {
	key      jitcache.Digest // A digest of ptx and cubin, under which the kernel cache stores them.
	ptx      string
	cubin    []byte
	hasState bool // The code uses a variable, so each program needs a module of its own.
}

func newSharedImage(joined *Program) *sharedImage {
	return &sharedImage{
		key:      jitcache.Key("image", joined.PTX, string(joined.Cubin)),
		ptx:      joined.PTX,
		cubin:    joined.Cubin,
		hasState: batch.HasState(joined.PTX),
	}
}

// Image returns what to load as a module: the cubin if there is one, else the PTX.
func (p *Program) Image() []byte {
	switch {
	case p == nil:
		return nil
	case len(p.Cubin) > 0:
		return p.Cubin
	default:
		return []byte(p.PTX)
	}
}

// canShareModule reports whether loading p.shared has the same effect as loading p.Image.
func (p *Program) canShareModule() bool {
	// The caller may have changed the code, as by removing the cubin so that the driver compiles the PTX.
	return p.shared != nil && !p.shared.hasState && p.hashImage() == p.imageSum
}

var imageSeed = maphash.MakeSeed()

func (p *Program) hashImage() uint64 { return maphash.Bytes(imageSeed, p.Image()) }

// forCaller returns a copy that the caller may change. For a program that was compiled with others, it makes the PTX and
// the cubin, in which the program's kernels have their own names.
func (p *Program) forCaller() *Program {
	if p == nil {
		return nil
	}
	own := *p
	own.Cubin, own.LTOIR = slices.Clone(p.Cubin), slices.Clone(p.LTOIR)
	own.LoweredNames = map[string]string{}
	maps.Copy(own.LoweredNames, p.LoweredNames)
	if p.shared != nil {
		own.PTX = batch.PTXOf(p.shared.ptx, p.index)
		own.Cubin = batch.CubinOf(p.shared.cubin, p.index)
		own.imageSum = own.hashImage()
	}
	return &own
}
