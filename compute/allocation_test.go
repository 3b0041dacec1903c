//go:build !race

package compute_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
)

// The race detector makes sync.Pool drop what it is given, so this cannot hold there.
func TestLaunchAllocatesNothing(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		add, values, amount := d.kernel(t, inBoth(kernels), "add"), upload(t, d, make([]int32, 256), compute.Normal), int32(1000)
		var err error
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			amount++
			_, err = add.Launch(compute.Range{Global: []int{256}}, values, amount)
		}))
		require.NoError(t, err)
	})
}
