package jitcache

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func BenchmarkFingerprintOfCUB(b *testing.B) {
	include := filepath.Join(testenv.Conda(b, "13.0"), "targets/x86_64-linux/include")
	input := Input{IncludeDirs: []string{include, include + "/cccl"}}
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "first" {
					headerByStamp.Clear()
					referencesByDigest.Clear()
				}
				require.NotNil(b, input.Fingerprints("#include <cub/block/block_reduce.cuh>")[0])
			}
		})
	}
}
