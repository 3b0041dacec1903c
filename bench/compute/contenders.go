package main

import (
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// prepare compiles the kernel "tally" and allocates the buffer that it adds to. Each contender gets its own pair, so that
// its sum can be checked separately.
func prepare(device *compute.Device) (*compute.Kernel, *compute.Buffer[int32], error) {
	program := compute.Program{CUDA: compute.Source{Text: cudaSource}, OpenCL: compute.Source{Text: openCLSource}, NoCache: true}
	kernel, errKernel := device.Kernel(program, "tally")
	sum, errBuffer := compute.Alloc[int32](device, 1, compute.Normal)
	return kernel, sum, errors.Join(errKernel, errBuffer)
}

func throughCompute(device *compute.Device) (*contender, error) {
	kernel, sum, err := prepare(device)
	return &contender{name: "compute", sum: sum.Download, batch: func() error {
		for i := range int32(launches) {
			if _, err := kernel.Launch(compute.Range{Global: []int{items}}, sum, sum, sum, i); err != nil {
				return err
			}
		}
		return device.Wait()
	}}, err
}

func throughC(device *compute.Device, peerLibrary string) (*contender, error) {
	library, err := dlinfo.Open(peerLibrary)
	if err != nil {
		return nil, err
	}
	batch := ccall.Bind(library, "launch_batch")
	_, queue := device.Handles()
	kernel, sum, err := prepare(device)
	return &contender{name: "C", sum: sum.Download, batch: func() error {
		status, err := batch.Call5(uintptr(queue), uintptr(kernel.Handle()), uintptr(sum.Handle()), items, launches)
		if int32(status) != 0 {
			return fmt.Errorf("OpenCL error %d", int32(status))
		}
		return err
	}}, err
}

// throughDriver launches through package driver. It closes nothing, because the process ends soon. It checks errors
// only at the end: a call on the nil result of a failed call returns an error too.
func throughDriver(ordinal int) (*contender, error) {
	cuda, errDriver := driver.Open()
	device, errDevice := cuda.Device(ordinal)
	context, errContext := device.PrimaryContext()
	stream, errStream := context.NewStream(0, 0)
	sum, errBuffer := driver.Upload(context, []int32{0})
	compiler, errCompiler := nvrtc.Open()
	program, errProgram := compiler.Compile(cudaSource, nvrtc.Options{Device: device})
	if err := errors.Join(errDriver, errDevice, errContext, errStream, errBuffer, errCompiler, errProgram); err != nil {
		return nil, err
	}
	module, errModule := context.LoadModule(program.Image())
	kernel, errKernel := module.Function("tally")
	config := driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: items}, Stream: stream}
	return &contender{name: "driver", sum: sum.Download, batch: func() error {
		for i := range int32(launches) {
			if err := kernel.Launch(config, sum, sum, sum, i); err != nil {
				return err
			}
		}
		return stream.Synchronize()
	}}, errors.Join(errModule, errKernel)
}
