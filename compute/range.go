package compute

import (
	"math"
	"slices"
)

// Range is the size of a launch. It means the same on both back ends.
type Range struct {
	// Global counts the work items (CUDA's threads, not its blocks) in each of one to three dimensions.
	// If one is 0, nothing runs.
	Global []int
	// Local is the size of a work-group (CUDA's block) in each of those dimensions. Global is rounded up to
	// whole groups, so the kernel must compare its index with the real size.
	//
	// Without Local, exactly Global items run, in groups of up to 256 that divide it. That needs no
	// comparison, but is slow for a size with no such divisor, such as a large prime.
	Local []int
}

// defaultGroupSize fills a multiprocessor of any current GPU.
const defaultGroupSize = 256

// shape is a launch as a back end takes it. Unused dimensions are 1.
type shape struct {
	dimensions    int
	groups, local [3]int
}

func (s *shape) empty() bool { return s.groups[0] == 0 || s.groups[1] == 0 || s.groups[2] == 0 }

// groupLimits bounds the launches of one kernel on one device.
type groupLimits struct {
	items    int    // The most work items in one group.
	local    [3]int // The most work items of one group along each dimension.
	groups   [3]int // The most groups along each dimension.
	required [3]int // The only size of group that the kernel takes, or zeros.
}

// planner turns a Range into a shape. It remembers the last Range and its shape, because finding a group size takes as long
// as a launch.
type planner struct {
	limits groupLimits
	last   Range
	shape  shape
}

// request is a Range with 1 in its unused dimensions.
type request struct {
	dimensions    int
	global, local [3]int
	hasLocal      bool
}

// plan returns a shape that lasts until its next call.
func (p *planner) plan(size *Range) (*shape, error) {
	dimensions := len(size.Global)
	if dimensions < 1 || dimensions > 3 {
		return nil, badArgument("Range.Global has %d dimensions, and needs 1 to 3", dimensions)
	}
	if slices.Equal(size.Global, p.last.Global) && slices.Equal(size.Local, p.last.Local) {
		return &p.shape, nil
	}
	if len(size.Local) != 0 && len(size.Local) != dimensions {
		return nil, badArgument("Range.Local has %d dimensions, and Range.Global %d", len(size.Local), dimensions)
	}
	r := request{dimensions: dimensions, global: [3]int{1, 1, 1}, local: [3]int{1, 1, 1}, hasLocal: len(size.Local) > 0}
	copy(r.global[:], size.Global)
	copy(r.local[:], size.Local)
	planned, err := p.limits.fit(r)
	if err != nil {
		return nil, err
	}
	p.shape = planned
	p.last = Range{Global: append(p.last.Global[:0], size.Global...), Local: append(p.last.Local[:0], size.Local...)}
	return &p.shape, nil
}

func (l groupLimits) fit(r request) (shape, error) {
	if slices.Min(r.global[:]) < 0 {
		return shape{}, badArgument("Range.Global is %v, and no size may be negative", r.used(r.global))
	}
	local, err := l.group(r)
	if err != nil {
		return shape{}, err
	}
	planned := shape{dimensions: r.dimensions, local: local}
	total := 1
	for i, global := range r.global {
		if global == 0 {
			continue
		}
		groups := (global-1)/local[i] + 1
		if groups > l.groups[i] || groups > math.MaxInt/local[i]/total {
			return shape{}, badArgument("Range.Global is %v, which is too many groups of %v: the device takes at most %v",
				r.used(r.global), r.used(local), r.used(l.groups))
		}
		planned.groups[i] = groups
		total *= groups * local[i]
	}
	return planned, nil
}

// group checks or chooses the size of a work-group.
func (l groupLimits) group(r request) ([3]int, error) {
	local := r.local
	hasRequired := l.required != [3]int{}
	switch {
	case r.hasLocal && hasRequired && local != l.required:
		return local, badArgument("Range.Local is %v, and the kernel requires %v", r.used(local), l.required)
	case !r.hasLocal && hasRequired:
		local = l.required
		for i, global := range r.global {
			if global%local[i] != 0 {
				return local, badArgument("the kernel requires groups of %v, which do not divide %v: set Range.Local to round up",
					l.required, r.used(r.global))
			}
		}
	case !r.hasLocal:
		local = l.dividingGroup(r.global)
	}
	room := l.items
	for i, items := range local {
		if items < 1 || items > min(room, l.local[i]) {
			return local, badArgument("Range.Local is %v, and this kernel takes groups of 1 to %d items, within %v",
				r.used(local), l.items, r.used(l.local))
		}
		room /= items
	}
	return local, nil
}

// dividingGroup chooses a group size that divides global. First each dimension gets the size that it needs to keep its
// number of groups within the device's limit. Then the group grows towards defaultGroupSize, along X first, because
// items that are neighbours along X usually read neighbouring memory.
func (l groupLimits) dividingGroup(global [3]int) [3]int {
	local, room := [3]int{1, 1, 1}, min(l.items, defaultGroupSize)
	for i, size := range global {
		for n := 1; n <= min(room, l.local[i]); n++ {
			if size%n == 0 && size/n <= l.groups[i] {
				local[i], room = n, room/n
				break
			}
		}
	}
	for i, size := range global {
		factor := largestDivisor(size/local[i], min(room, l.local[i]/local[i]))
		local[i], room = local[i]*factor, room/factor
	}
	return local
}

// used returns sizes without the dimensions that the request does not use, to show in a message.
func (r request) used(sizes [3]int) []int { return slices.Clone(sizes[:r.dimensions]) }

func largestDivisor(n, limit int) int {
	divisor := max(1, min(n, limit))
	for n%divisor != 0 {
		divisor--
	}
	return divisor
}
