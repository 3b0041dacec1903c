package driver

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Calls into the driver are most of what a small temporary costs. So CloseAsync keeps the last few small blocks,
// and AllocAsync on the same stream takes one back: the stream's order makes that safe.
const (
	maxSpareBlocks = 32
	maxSpareSize   = 1 << 20
)

// spareBlock is memory that was freed on a stream, which the driver has not been told yet.
type spareBlock struct {
	size                  int
	pool, stream, address cu.Handle
}

// spareBlocks is empty during a capture, when a stream cannot free or reuse what is not the graph's.
type spareBlocks struct {
	mutex  sync.Mutex
	blocks []spareBlock // The oldest first.
	// freed has sizes that were freed lately, by a hash. Keeping a size that does not come again only costs time.
	freed [31]int32
}

// blockSize rounds a small size up, so that near sizes share blocks.
func blockSize(size int) int {
	const granularity = 512
	if size > maxSpareSize {
		return size
	}
	return (max(size, 1) + granularity - 1) / granularity * granularity
}

// take returns the address of a block like wanted, or 0.
func (s *spareBlocks) take(wanted spareBlock) cu.Handle {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, b := range slices.Backward(s.blocks) {
		if b.size == wanted.size && b.stream == wanted.stream && b.pool == wanted.pool {
			s.blocks = slices.Delete(s.blocks, i, i+1)
			return b.address
		}
	}
	return 0
}

func (s *spareBlocks) isRepeated(size int) bool {
	last := &s.freed[size%len(s.freed)]
	isRepeated := *last == int32(size)
	*last = int32(size)
	return isRepeated
}

// keepOrFree holds the lock while it frees, so that the block's stream is not destroyed meanwhile.
func (c *Context) keepOrFree(b spareBlock) error {
	s := &c.spares
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if b.size <= maxSpareSize && s.isRepeated(b.size) && captures.count.Load() == 0 {
		if s.blocks = append(s.blocks, b); len(s.blocks) <= maxSpareBlocks {
			return nil
		}
		b = s.blocks[0]
		s.blocks = slices.Delete(s.blocks, 0, 1)
	}
	return c.route.MemFreeAsync(b.address, b.stream)
}

func (c *Context) freeSpares(matches func(spareBlock) bool) (err error) {
	s := &c.spares
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.blocks = slices.DeleteFunc(s.blocks, func(b spareBlock) bool {
		if matches(b) {
			err = cmp.Or(err, c.route.MemFreeAsync(b.address, b.stream))
		}
		return matches(b)
	})
	return err
}

func (c *Context) freeSparesOf(pool cu.Handle) error {
	return c.freeSpares(func(b spareBlock) bool { return b.pool == pool })
}

// freeAllSpares empties the lists of every Context for c's CUcontext.
func (c *Context) freeAllSpares() (err error) {
	contexts.Lock()
	defer contexts.Unlock()
	for _, other := range contexts.matching(c.sameAs) {
		err = cmp.Or(err, other.freeSpares(func(spareBlock) bool { return true }))
	}
	return err
}
