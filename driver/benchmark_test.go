package driver_test

import (
	"cmp"
	"testing"

	"github.com/cudaenv/cudaenv/driver"
)

// BenchmarkLaunch on the double shows what Go adds to a launch. See bench/launch for the comparison with C.
func BenchmarkLaunch(b *testing.B) {
	run := func(b *testing.B, r *rig) {
		proof, out := r.kernel("cudaenv_proof"), must(driver.Alloc[uint32](r.context, 1))
		b.ReportAllocs()
		for b.Loop() {
			if err := proof.Launch(driver.ForElements(1), out, uint32(1)); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.Run("double", func(b *testing.B) { run(b, doubleRig(b, doubleFile(b))) })
	b.Run("GPU", func(b *testing.B) { run(b, gpuRig(b)) })
}

// BenchmarkPooledLaunch is a launch between an AllocAsync and a CloseAsync.
func BenchmarkPooledLaunch(b *testing.B) {
	r := doubleRig(b, doubleFile(b))
	pool, stream, addOne := must(r.context.NewPool()), r.stream(), r.kernel("add_one")
	b.ReportAllocs()
	for b.Loop() {
		temporary := must(driver.AllocAsync[uint32](pool, 1, stream))
		if err := cmp.Or(addOne.Launch(inOneBlock(1, stream), temporary), temporary.CloseAsync(stream)); err != nil {
			b.Fatal(err)
		}
	}
}
