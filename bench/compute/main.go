// Compute times a launch through package compute beside the same launch one layer down, on each device:
// through package driver for CUDA, and from C for OpenCL. See run.sh.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/compute"
)

const (
	rounds   = 201
	launches = 1000 // The launches in one batch. A batch ends with a wait for the device.
	items    = 32   // The work items (CUDA threads) in one launch.
)

// The kernel takes three buffers and a scalar that changes with each launch. It adds the scalar up,
// which proves that every launch ran.
const (
	cudaSource   = `extern "C" __global__ void tally(int *sum, int *a, int *b, int n) { if (threadIdx.x == 0) *sum += n; }`
	openCLSource = `__kernel void tally(__global int *sum, __global int *a, __global int *b, int n) { if (get_local_id(0) == 0) *sum += n; }`
)

// contender runs batches of launches.
type contender struct {
	name  string
	batch func() error
	sum   func() ([]int32, error)
	times []float64 // One entry for each round: the mean time of a launch, in nanoseconds.
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: bench-compute LIBPEER")
	}
	devices, err := compute.Devices(compute.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for index := range devices {
		if err := measure(index, os.Args[1]); err != nil {
			log.Fatalf("%s: %v", devices[index], err)
		}
	}
}

func measure(index int, peerLibrary string) error {
	device, err := compute.Open(compute.Config{Index: index})
	if err != nil {
		return err
	}
	defer device.Close()
	ours, err := throughCompute(device)
	if err != nil {
		return err
	}
	var peer *contender
	if device.Info().Backend == compute.CUDA {
		peer, err = throughDriver(int(device.Info().Handle))
	} else {
		peer, err = throughC(device, peerLibrary)
	}
	if err != nil {
		return err
	}
	if err := race(ours, peer); err != nil {
		return err
	}
	ratios := make([]float64, rounds)
	for i := range ratios {
		ratios[i] = ours.times[i] / peer.times[i]
	}
	fmt.Printf("%s\n  compute %.0f ns, %s %.0f ns; ratio %.3f (quartiles %.3f and %.3f)\n", device.Info(),
		quartile(ours.times, 2), peer.name, quartile(peer.times, 2), quartile(ratios, 2), quartile(ratios, 1), quartile(ratios, 3))
	return nil
}

// race lets the contenders take turns at going first. The first round only warms up.
func race(contenders ...*contender) error {
	for round := range rounds + 1 {
		for _, c := range contenders {
			start := time.Now()
			if err := c.batch(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 {
				c.times = append(c.times, float64(time.Since(start))/launches)
			}
		}
		slices.Reverse(contenders)
	}
	for _, c := range contenders {
		sum, err := c.sum()
		if want := int32((rounds + 1) * launches * (launches - 1) / 2); err != nil || sum[0] != want {
			return errors.Join(err, fmt.Errorf("the launches of %s add up to %v, not %d", c.name, sum, want))
		}
	}
	return nil
}

func quartile(values []float64, which int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*which/4]
}
