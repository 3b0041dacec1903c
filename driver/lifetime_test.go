package driver_test

import (
	"cmp"
	"errors"
	"io"
	"reflect"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

// requireClosed calls every method with zero arguments. Each must return ErrClosed, or else a zero handle.
func requireClosed(tb testing.TB, object any) {
	tb.Helper()
	for method, function := range reflect.ValueOf(object).Methods() {
		var args []reflect.Value
		for t := range function.Type().Ins() {
			if function.Type().IsVariadic() && len(args) == function.Type().NumIn()-1 {
				break
			}
			if t.Kind() == reflect.Func {
				args = append(args, reflect.MakeFunc(t, func([]reflect.Value) []reflect.Value { return []reflect.Value{reflect.Zero(t.Out(0))} }))
			} else {
				args = append(args, reflect.Zero(t))
			}
		}
		results := function.Call(args)
		switch last := results[len(results)-1]; last.Type() {
		case reflect.TypeFor[error]():
			err, _ := last.Interface().(error)
			require.ErrorIs(tb, err, driver.ErrClosed, "%T.%s", object, method.Name)
		case reflect.TypeFor[driver.Handle](), reflect.TypeFor[driver.DevicePointer]():
			require.True(tb, last.IsZero(), "%T.%s", object, method.Name)
		}
	}
}

func nilAndZero[T any]() []any { return []any{(*T)(nil), new(T)} }

func TestNilAndZeroValues(t *testing.T) {
	for _, objects := range [][]any{
		nilAndZero[driver.Driver](), nilAndZero[driver.Device](), nilAndZero[driver.Context](), nilAndZero[driver.Thread](),
		nilAndZero[driver.Buffer[int32]](), nilAndZero[driver.HostBuffer[int32]](), nilAndZero[driver.Array[int32]](),
		nilAndZero[driver.Stream](), nilAndZero[driver.Event](), nilAndZero[driver.Module](), nilAndZero[driver.GraphicsResource](),
		nilAndZero[driver.Function](), nilAndZero[driver.Pool](), nilAndZero[driver.Graph](),
	} {
		requireClosed(t, objects[0])
		requireClosed(t, objects[1])
	}
	for _, err := range []error{
		errorOf(driver.Upload(nil, []byte{1})), errorOf(driver.AllocMapped[byte](nil, 1)), errorOf(driver.AllocPitched[byte](nil, 1, 1)),
		errorOf(driver.AllocAsync[byte](nil, 1, nil)), errorOf(driver.AdoptBuffer[byte](nil, 1, 1)), errorOf(driver.ViewAs[byte, byte](nil)),
		errorOf(driver.Global[byte](nil, "x")), errorOf(driver.MappedBuffer[byte](nil)), errorOf(driver.MappedArray[byte](nil, 0, 0)),
	} {
		require.ErrorIs(t, err, driver.ErrClosed)
	}
	require.ErrorIs(t, driver.Copy2D(driver.Plane[byte]{}, driver.Plane[byte]{}, 1, 1), driver.ErrArgument)
}

func refusesWhatIsClosed(r *rig) {
	for _, end := range []func(objects []io.Closer) error{
		func(objects []io.Closer) (err error) {
			for _, object := range objects {
				err = cmp.Or(err, object.Close())
			}
			return err
		},
		func([]io.Closer) error { return r.context.Close() },
		func([]io.Closer) error { return r.device.ResetPrimaryContext() },
		func([]io.Closer) error { return r.driver.Close() },
	} {
		c := must(r.device.PrimaryContext())
		r.context = c
		module, buffer, stream := must(c.LoadModule(kernelsPTX)), must(driver.Alloc[uint32](c, 4)), must(c.NewStream(0, 0))
		kernel, survivor := must(module.Function("empty")), r.kernel("cudaenv_proof")
		pool := must(c.NewPool())
		objects := []io.Closer{
			must(driver.AllocAsync[byte](pool, 1, nil)), pool, must(driver.AdoptBuffer[byte](c, buffer.Pointer(), 1)),
			must(stream.Capture(func() error { return buffer.FillAsync(1, stream) })),
			module, buffer, stream, must(c.NewEvent(0)), must(driver.AllocMapped[byte](c, 1)),
			must(driver.AllocArray[byte](c, driver.ArrayDescriptor{Width: 1, Format: driver.FormatUint8, Channels: 1})),
		}
		r.ok(end(objects))
		for _, object := range objects {
			requireClosed(r, object)
		}
		requireClosed(r, kernel)
		config := driver.ForElements(4)
		r.fails(driver.ErrClosed, survivor.Launch(config, buffer, uint32(4)))
		config.Stream = stream
		r.fails(driver.ErrClosed, survivor.Launch(config, driver.DevicePointer(0), uint32(0)))
	}
	for _, object := range []any{r.context, r.device, r.driver} {
		requireClosed(r, object)
	}
}

const goroutines = 64

// servesManyGoroutines lets goroutines move between threads and share two contexts, so that a call which relied
// on what is current on its thread would fail.
func servesManyGoroutines(r *rig) {
	contexts := []*driver.Context{r.context, must(r.device.NewContext(0))}
	var kernels []*driver.Function
	for _, c := range contexts {
		kernels = append(kernels, must(must(c.LoadModule(kernelsPTX)).Function("cudaenv_proof")))
	}
	var group sync.WaitGroup
	for id := range goroutines {
		group.Go(func() {
			for round := range 20 {
				c, n := contexts[(id+round)%2], 100+id
				buffer, host := must(driver.Upload(c, ramp(id, 2*n))), must(driver.AllocHost[uint32](c, 2*n))
				config := driver.ForElements(n)
				config.Stream = must(c.NewStream(driver.StreamNonBlocking, 0))
				runtime.Gosched()
				assert.NoError(r, kernels[(id+round)%2].Launch(config, buffer, uint32(n)))
				assert.NoError(r, driver.CopyAsync(host, 0, buffer, 0, 2*n, config.Stream))
				runtime.Gosched()
				assert.NoError(r, c.Do(func(*driver.Thread) error { return config.Stream.Synchronize() }))
				assert.Equal(r, append(squaresPlusOne(n), ramp(id+n, n)...), host.Slice())
				assert.NoError(r, errors.Join(buffer.Close(), host.Close(), config.Stream.Close()))
			}
		})
	}
	group.Wait()
}

// closesUnderUse closes things while others use them. Each call must succeed or find its object closed.
func closesUnderUse(r *rig) {
	for round := range 4 {
		r.context = must(r.device.PrimaryContext())
		proof, buffer := r.kernel("cudaenv_proof"), must(driver.Alloc[uint32](r.context, 256))
		host := must(driver.AllocHost[uint32](r.context, 256))
		var started, finished sync.WaitGroup
		started.Add(goroutines)
		for range goroutines {
			finished.Go(func() {
				var err error
				for i := 0; err == nil; i++ {
					err = cmp.Or(proof.Launch(driver.ForElements(256), buffer, uint32(256)), driver.Copy(host, 0, buffer, 0, 256))
					if i == 0 {
						started.Done()
					}
					runtime.Gosched()
				}
				assert.ErrorIs(r, err, driver.ErrClosed)
				if err := buffer.Close(); err != nil {
					assert.ErrorIs(r, err, driver.ErrClosed)
				}
			})
		}
		started.Wait()
		r.ok([]func() error{host.Close, r.context.Close, r.device.ResetPrimaryContext, r.driver.Close}[round]())
		finished.Wait()
	}
}
