//go:build linux

// Startup times whole processes in turns, so that a noisy machine harms them all alike.
//
//	startup NAME RUNS COMMAND... [-- NAME RUNS COMMAND...]...
//
// It prints a Markdown row for each, with its ratio to the first.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

type subject struct {
	name    string
	runs    int
	command []string
	times   []time.Duration
	peakKiB int64
	failed  bool
}

func main() {
	subjects := parse(os.Args[1:])
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		log.Fatal(err)
	}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}}
	rounds := slices.MaxFunc(subjects, func(a, b *subject) int { return a.runs - b.runs }).runs
	for round := range rounds {
		for _, s := range subjects {
			if len(s.times)*rounds <= round*s.runs { // A slow one runs less often, but evenly.
				s.run(attributes)
			}
		}
	}
	for _, s := range subjects {
		found := "yes"
		if s.failed {
			found = "no"
		}
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %s |\n", s.name, s.median().Seconds()*1000,
			float64(s.median())/float64(subjects[0].median()), float64(s.peakKiB)/1024, found)
	}
	_ = null.Close()
}

func parse(args []string) (subjects []*subject) {
	for {
		end := slices.Index(append(args, "--"), "--")
		if end < 3 {
			log.Fatal("usage: startup NAME RUNS COMMAND... [-- NAME RUNS COMMAND...]...")
		}
		runs, err := strconv.Atoi(args[1])
		if err != nil || runs < 1 {
			log.Fatalf("%q is no number of runs", args[1])
		}
		subjects = append(subjects, &subject{name: args[0], runs: runs, command: args[2:end]})
		if end == len(args) {
			return subjects
		}
		args = args[end+1:]
	}
}

// run uses the system calls themselves, so that little of our own is in the time.
func (s *subject) run(attributes *syscall.ProcAttr) {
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
	s.peakKiB, s.failed = max(s.peakKiB, usage.Maxrss), s.failed || status != 0
}

func (s *subject) median() time.Duration {
	return slices.Sorted(slices.Values(s.times))[len(s.times)/2]
}
