package compute

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlansCoverTheRangeWithinTheLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	limits := groupLimits{items: 192, local: [3]int{128, 128, 16}, groups: [3]int{1 << 20, 1 << 20, 1 << 20}}
	p := planner{limits: limits}
	for range 5000 {
		var size Range
		hasLocal, items := random.IntN(2) == 0, 1
		for range 1 + random.IntN(3) {
			size.Global = append(size.Global, 1+random.IntN(1<<random.IntN(13)))
			if hasLocal {
				size.Local = append(size.Local, 1+random.IntN(16))
				items *= size.Local[len(size.Local)-1]
			}
		}
		planned, err := p.plan(&size)
		if items > limits.items {
			require.ErrorIs(t, err, ErrArgument, size)
			continue
		}
		require.NoError(t, err, size)
		require.LessOrEqual(t, planned.local[0]*planned.local[1]*planned.local[2], limits.items, size)
		for i, global := range size.Global {
			require.LessOrEqual(t, planned.local[i], limits.local[i], size)
			extra := planned.groups[i]*planned.local[i] - global
			if hasLocal {
				require.Equal(t, size.Local[i], planned.local[i], size)
				require.True(t, 0 <= extra && extra < size.Local[i], size)
			} else {
				require.Zero(t, extra, size)
			}
		}
	}
}

// Groups that fill X must not leave a tall range with more groups along Y than CUDA takes.
func TestPlanOfATallRange(t *testing.T) {
	p := planner{limits: groupLimits{items: 1024, local: [3]int{1024, 1024, 64}, groups: [3]int{1<<31 - 1, 65535, 65535}}}
	planned, err := p.plan(&Range{Global: []int{256, 100_000}})
	require.NoError(t, err)
	require.Equal(t, &shape{dimensions: 2, groups: [3]int{2, 50_000, 1}, local: [3]int{128, 2, 1}}, planned)

	_, err = p.plan(&Range{Global: []int{256, 100_003}}) // A prime.
	require.ErrorContains(t, err, "too many groups")
}
