package driver

import "github.com/cudaenv/cudaenv/internal/native/cu"

// MaxActiveBlocks returns how many blocks of this kernel one multiprocessor can run at once, if each block has the given
// number of threads and sharedMemory bytes of dynamic shared memory. A cooperative launch may have that many blocks for
// each of the device's multiprocessors.
func (f *Function) MaxActiveBlocks(threads, sharedMemory int) (int, error) {
	return ask(orZero(f).module, func(api *cu.API, _ cu.Handle) (int, error) {
		if threads <= 0 || sharedMemory < 0 {
			return 0, refuse(ErrArgument, "a block cannot have %d threads and %d bytes of shared memory", threads, sharedMemory)
		}
		blocks, err := api.OccupancyMaxActiveBlocksPerMultiprocessor(f.handle, saturate(threads), sharedMemory)
		return int(blocks), err
	})
}

// BestBlockSize returns the number of threads per block that gives the highest occupancy, if each block has sharedMemory
// bytes of dynamic shared memory. minBlocks is the least number of such blocks that fills the device.
func (f *Function) BestBlockSize(sharedMemory int) (threads, minBlocks int, err error) {
	err = orZero(f).module.do(func(api *cu.API, _ cu.Handle) error {
		if sharedMemory < 0 {
			return refuse(ErrArgument, "a block cannot have %d bytes of shared memory", sharedMemory)
		}
		grid, block, err := api.OccupancyMaxPotentialBlockSize(f.handle, sharedMemory)
		if threads, minBlocks = int(block), int(grid); err == nil && threads == 0 {
			return refuse(ErrArgument, "no block fits with %d bytes of shared memory: see FuncMaxDynamicSharedSizeBytes", sharedMemory)
		}
		return err
	})
	return threads, minBlocks, err
}
