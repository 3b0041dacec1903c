package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cudaenv/cudaenv/compute"
)

const (
	// devicesChildVariable names the back end that this process is to ask on its parent's behalf.
	devicesChildVariable = "CUDA_ENV_DEVICES_CHILD"
	// devicesMarker sets the child's answer apart from what a driver prints.
	devicesMarker = "\ncuda-env devices answer:"
)

func askBackends(timeout time.Duration) devicesRecord {
	backends := []compute.Backend{compute.CUDA, compute.OpenCL}
	answers := make([]devicesRecord, len(backends))
	var group sync.WaitGroup
	for i, backend := range backends {
		group.Go(func() {
			var err error
			if answers[i], err = askInChild(backend, timeout); err != nil {
				answers[i] = devicesRecord{Problems: []problemRecord{{backend, err.Error()}}}
			}
		})
	}
	group.Wait()
	return devicesRecord{
		Platforms: list(slices.Concat(answers[0].Platforms, answers[1].Platforms)),
		Problems:  list(slices.Concat(answers[0].Problems, answers[1].Problems)),
	}
}

func askInChild(backend compute.Backend, timeout time.Duration) (answer devicesRecord, err error) {
	self, err := os.Executable()
	child := exec.Command(self, "devices", "--timeout", timeout.String())
	child.Env = append(os.Environ(), devicesChildVariable+"="+string(backend))
	var stdout, stderr bytes.Buffer
	child.Stdout, child.Stderr = &stdout, &stderr
	child.WaitDelay = time.Second // A driver may start a daemon, which keeps the pipes open.
	if err != nil || child.Start() != nil {
		return describeBackend(backend), nil // Unprotected, which is better than no answer.
	}
	exit := make(chan error, 1)
	go func() { exit <- child.Wait() }()
	select {
	case <-exit: // An answer counts however the child then ends.
	case <-time.After(timeout):
		_ = child.Process.Kill() // Not waited for: one that is stuck in the kernel's driver does not die.
		return answer, fmt.Errorf("its driver gave no answer in %v: try a longer --timeout, and look in the kernel's log", timeout)
	}
	if _, text, found := bytes.Cut(stdout.Bytes(), []byte(devicesMarker)); found {
		err = json.NewDecoder(bytes.NewReader(text)).Decode(&answer)
		return answer, err
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	return answer, fmt.Errorf("its driver ended the process that asked it (%.200s): reinstall or remove that driver",
		cmp.Or(firstLine, child.ProcessState.String()))
}

func (a *app) answerForBackend(backend compute.Backend, timeout time.Duration) error {
	// If the parent is killed, nothing else would end a child that hangs.
	time.AfterFunc(max(timeout, timeout+time.Second), func() { os.Exit(statusFailed) })
	answer := describeBackend(backend)
	a.printLines(devicesMarker)
	return a.printJSON(answer)
}

func describeBackend(backend compute.Backend) (found devicesRecord) {
	platforms, problems := compute.Platforms(backend)
	ranked, _ := compute.Devices(compute.Config{Backend: backend}) // Its error only repeats the problems.
	for _, p := range platforms {
		platform := platformRecord{Backend: backend, Name: p.Name, Vendor: p.Vendor, Version: p.Version, Devices: []deviceRecord{}}
		for _, d := range p.Devices {
			device := deviceRecord{
				Index: slices.IndexFunc(ranked, func(other compute.DeviceInfo) bool { return other.Handle == d.Handle }),
				Name:  d.Name, Vendor: d.Vendor, Type: d.Type, Capability: d.Capability, ComputeUnits: d.ComputeUnits, Memory: d.Memory,
			}
			if d.Cores != 0 {
				device.Cores = &d.Cores
			}
			platform.Devices = append(platform.Devices, device)
		}
		found.Platforms = append(found.Platforms, platform)
	}
	for _, problem := range problems {
		found.Problems = append(found.Problems, problemRecord{backend, problem.Err.Error()})
	}
	return found
}
