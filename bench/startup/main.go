//go:build linux

// Startup times whole processes in turns, so that a noisy machine slows them all alike.
//
//	startup NAME RUNS [VARIABLE=VALUE]... COMMAND... [-- NAME RUNS ...]...
//
// It prints a Markdown row for each, with its ratio to the first. In a variable's value, {run} stands for the
// number of the run, which gives each run a fresh directory.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type subject struct {
	name    string
	runs    int
	environ []string
	command []string
	times   []time.Duration
	cpu     []time.Duration // User and system time of all threads.
	peakKiB int64
	faults  int64 // Page faults, summed over all runs. Unlike the time, they hardly depend on the machine's load.
	failed  bool
}

func main() {
	subjects := parse(os.Args[1:])
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		log.Fatal(err)
	}
	rounds := slices.MaxFunc(subjects, func(a, b *subject) int { return a.runs - b.runs }).runs
	for round := range rounds {
		for _, s := range subjects {
			// A subject with fewer runs than there are rounds skips some rounds, so that its runs are spread evenly. For
			// example, with 10 runs and 100 rounds it runs in every tenth round.
			if len(s.times)*rounds <= round*s.runs {
				s.run(null.Fd())
			}
		}
	}
	for _, s := range subjects {
		succeeded := "yes"
		if s.failed {
			succeeded = "no"
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.1f | %d | %s |\n", s.name, median(s.times)*1000, median(s.times)/median(subjects[0].times),
			median(s.cpu)/median(subjects[0].cpu), float64(s.peakKiB)/1024, s.faults/int64(len(s.times)), succeeded)
	}
	_ = null.Close()
}

func parse(args []string) (subjects []*subject) {
	for {
		end := slices.Index(append(args, "--"), "--")
		if end < 3 {
			log.Fatal("usage: startup NAME RUNS [VARIABLE=VALUE]... COMMAND... [-- NAME RUNS ...]...")
		}
		runs, err := strconv.Atoi(args[1])
		if err != nil || runs < 1 {
			log.Fatalf("%q is not a number of runs", args[1])
		}
		program := 2
		for program < end-1 && strings.Contains(args[program], "=") {
			program++
		}
		subjects = append(subjects, &subject{name: args[0], runs: runs, environ: args[2:program], command: args[program:end]})
		if end == len(args) {
			return subjects
		}
		args = args[end+1:]
	}
}

// run makes the system calls directly, so that package os/exec adds nothing to the time.
func (s *subject) run(null uintptr) {
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null, null, null}}
	for _, setting := range s.environ {
		attributes.Env = append(attributes.Env, strings.ReplaceAll(setting, "{run}", strconv.Itoa(len(s.times))))
	}
	var status syscall.WaitStatus
	var usage syscall.Rusage
	start := time.Now()
	pid, err := syscall.ForkExec(s.command[0], s.command, attributes)
	if err == nil {
		_, err = syscall.Wait4(pid, &status, 0, &usage)
	}
	if err != nil {
		log.Fatalf("%s: %v", s.command[0], err)
	}
	s.times = append(s.times, time.Since(start))
	s.cpu = append(s.cpu, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()))
	s.faults += usage.Minflt
	s.peakKiB, s.failed = max(s.peakKiB, usage.Maxrss), s.failed || status != 0
}

// median is in seconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
