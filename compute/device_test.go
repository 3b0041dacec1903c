package compute_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
)

func TestDeviceDescribesItself(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		info := d.Info()
		t.Logf("%s: %s, %d bytes, %d units, capability %v, %d cores", info, info.Vendor, info.Memory, info.ComputeUnits, info.Capability, info.Cores)
		assert.Equal(t, d.config.Backend, info.Backend)
		assert.NotEmpty(t, info.Name)
		assert.Greater(t, info.Memory, uint64(1<<20))
		assert.Positive(t, info.ComputeUnits)
		if info.Vendor == compute.NVIDIA {
			assert.Positive(t, info.Capability.Major)
		}
		context, queue := d.Handles()
		assert.NotZero(t, context)
		assert.NotZero(t, queue)

		platforms, _ := compute.Platforms(info.Backend)
		var listed []compute.DeviceInfo
		for _, platform := range platforms {
			assert.Regexp(t, `^(CUDA|OpenCL) \d+\.\d`, platform.Version)
			assert.NotEmpty(t, platform.Vendor)
			listed = append(listed, platform.Devices...)
		}
		assert.Contains(t, listed, info)
	})
}

func TestDeviceIndexOutOfRange(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, d target) {
		for _, index := range []int{-1, compute.Count(d.config)} {
			_, err := compute.Open(compute.Config{Backend: d.config.Backend, Index: index})
			require.ErrorIs(t, err, compute.ErrNoDevice)
			require.ErrorContains(t, err, d.Info().Name)
		}
	})
}

func TestDeviceOfTheZeroConfigIsTheFirstListed(t *testing.T) {
	count := len(everyDevice(t))
	devices, err := compute.Devices(compute.Config{})
	require.NoError(t, err)
	assert.Len(t, devices, count)
	assert.Equal(t, devices[0], open(t, compute.Config{}).Info())
}

// everyCall makes each call that can fail, Close last.
func everyCall(device *compute.Device, buffer *compute.Buffer[int32], kernel *compute.Kernel) []error {
	_, errBuffer := compute.Alloc[int32](device, 1, compute.Normal)
	_, errKernel := device.Kernel(inBoth(kernels), "add")
	_, errLaunch := kernel.Launch(items(256), buffer, int32(1))
	_, errMap := buffer.Map()
	return []error{
		errBuffer, errKernel, errLaunch, errMap, buffer.Unmap(), buffer.Read(0, nil), buffer.Write(0, nil),
		compute.Copy(buffer, 0, buffer, 0, 0), device.Wait(), buffer.Close(), kernel.Close(), device.Close(),
	}
}

func requireClosed(t *testing.T, device *compute.Device, buffer *compute.Buffer[int32], kernel *compute.Kernel) {
	t.Helper()
	for i, err := range everyCall(device, buffer, kernel) {
		require.ErrorIs(t, err, compute.ErrClosed, "call %d", i)
	}
	context, queue := device.Handles()
	assert.Equal(t, []compute.Handle{0, 0, 0, 0}, []compute.Handle{context, queue, buffer.Handle(), kernel.Handle()})
	assert.Zero(t, device.Usage().InUse)
}

func TestNilAndZeroValues(t *testing.T) {
	requireClosed(t, nil, nil, nil)
	requireClosed(t, new(compute.Device), new(compute.Buffer[int32]), new(compute.Kernel))
	assert.Zero(t, (*compute.Device)(nil).Info())
	assert.Zero(t, (*compute.Buffer[int32])(nil).Len())
	for _, err := range []error{(*compute.BackendError)(nil), (*compute.BuildError)(nil)} {
		assert.Equal(t, "<nil>", err.Error())
		assert.NotErrorIs(t, err, compute.ErrClosed)
	}
}

func TestDeviceCloseFreesEverything(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, other target) {
		survivor := upload(t, other, counting(4), compute.Normal)
		device, err := compute.Open(other.config)
		require.NoError(t, err)
		buffer, err := compute.Alloc[int32](device, 256, compute.ZeroCopy)
		require.NoError(t, err)
		kernel, err := device.Kernel(inBoth(kernels), "add")
		require.NoError(t, err)
		_, err = buffer.Map()
		require.NoError(t, err)

		require.NoError(t, device.Close())
		requireClosed(t, device, buffer, kernel)
		assert.Equal(t, compute.Usage{Peak: 1024}, device.Usage())
		assert.Equal(t, counting(4), download(t, survivor))
	})
}

func TestCloseWhileOthersWork(t *testing.T) {
	onEveryDevice(t, func(t *testing.T, other target) {
		device, err := compute.Open(other.config)
		require.NoError(t, err)
		const workers = 8
		working := make(chan struct{}, workers)
		work := func(noCache bool) error {
			program := inBoth(kernels)
			program.NoCache = noCache
			kernel, errKernel := device.Kernel(program, "add")
			buffer, errBuffer := compute.Alloc[int32](device, 256, compute.Normal)
			_, errLaunch := kernel.Launch(items(256), buffer, int32(1))
			return errors.Join(errKernel, errBuffer, errLaunch)
		}
		together(t, workers+1, func(id int) error {
			if id == workers {
				for range workers {
					<-working
				}
				return device.Close()
			}
			err := work(false)
			working <- struct{}{}
			for err == nil {
				err = work(id == 0)
			}
			if errors.Is(err, compute.ErrClosed) {
				return nil
			}
			return err
		})
		assert.Zero(t, device.Usage().InUse)
	})
}
