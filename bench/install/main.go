//go:build linux

// Command install times `cuda-env install` from a local mirror, beside sha256sum and tar on the same archives.
// Both times include writing the unpacked files to the disk. It also times `cuda-env install` in a project with a lock
// file, when everything that the lock file lists is installed already.
//
//	go run ./bench/install [-version 13.0] [-rounds 5] bin/cuda-env "$(test/field/mirror)"
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const byHand = `for archive; do sha256sum "$archive" && tar -xJf "$archive" -C "$CUDA_ENV_HOME" --strip-components=1 || exit; done
sync --file-system "$CUDA_ENV_HOME"`

// contender is a command, and what its runs cost.
type contender struct {
	name      string
	command   []string
	wall, cpu []time.Duration
	peakKiB   int64
}

func main() {
	version := flag.String("version", "13.0", "the release to install")
	rounds := flag.Int("rounds", 5, "how often to run each command")
	flag.Parse()
	if flag.NArg() != 2 || *rounds < 1 {
		log.Fatal("usage: install [-version V] [-rounds N] PROGRAM MIRROR-DIRECTORY")
	}
	if err := compare(flag.Arg(0), flag.Arg(1), *version, *rounds); err != nil {
		log.Fatal(err)
	}
}

func compare(program, mirror, version string, rounds int) error {
	mirror, err := filepath.Abs(mirror)
	if err != nil {
		return err
	}
	address := (&url.URL{Scheme: "file", Path: mirror}).String()
	install := []string{program, "install", version, "--no-pin"}
	archives, size, err := archivesOf(install, address)
	if err != nil {
		return err
	}
	contenders := []*contender{
		{name: "sha256sum and tar -xJf in turn, then sync", command: append([]string{"sh", "-c", byHand, "sh"}, archives...)},
		{name: "cuda-env install", command: install},
	}
	// They alternate, so a change in the machine's load reaches both. The first round only fills the page cache.
	for round := range rounds + 1 {
		for _, c := range contenders {
			syscall.Sync() // So that neither waits for what the other has left unwritten.
			start := time.Now()
			_, state, end, err := run(c.command, address)
			if err != nil {
				return err
			}
			if round > 0 {
				c.wall, c.cpu = append(c.wall, end.Sub(start)), append(c.cpu, state.UserTime()+state.SystemTime())
				c.peakKiB = max(c.peakKiB, state.SysUsage().(*syscall.Rusage).Maxrss)
			}
		}
	}
	fmt.Printf("CUDA %s: %d archives, %.1f MB; %d cores; %d rounds\n\n", version, len(archives), float64(size)/1e6, runtime.NumCPU(), rounds)
	fmt.Println("| Command | Median, s | Range, s | Times the first | CPU, s | Peak MiB |\n|---|---|---|---|---|---|")
	for _, c := range contenders {
		fmt.Printf("| %s | %.2f | %.2f to %.2f | %.2f | %.2f | %d |\n", c.name, median(c.wall), slices.Min(c.wall).Seconds(),
			slices.Max(c.wall).Seconds(), median(c.wall)/median(contenders[0].wall), median(c.cpu), c.peakKiB>>10)
	}
	return timeLocked(program, address, version)
}

// timeLocked times `cuda-env install` when it has nothing to do: it first pins, locks and installs the version in a new
// project. The timed runs get a CUDA_ENV_MIRROR that does not exist, so an attempt to download would fail.
func timeLocked(program, mirror, version string) error {
	program, err := filepath.Abs(program)
	if err != nil {
		return err
	}
	project, err := os.MkdirTemp("", "cuda-env-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(project) }()
	cudaEnv := func(mirror string, args ...string) error {
		cmd := exec.Command(program, args...)
		cmd.Dir = project
		cmd.Env = append(os.Environ(), "CUDA_ENV_MIRROR="+mirror, "CUDA_ENV_HOME="+filepath.Join(project, "store"))
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", cmd, err, output)
		}
		return nil
	}
	for _, args := range [][]string{{"pin", version}, {"lock"}, {"install"}} {
		if err := cudaEnv(mirror, args...); err != nil {
			return err
		}
	}
	times := make([]time.Duration, 21)
	for i := range times {
		start := time.Now()
		if err := cudaEnv("file:///no-mirror", "install"); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	fmt.Printf("\nWith a lock and a full store: %.1f ms (median of %d; %d to %d ms)\n",
		1000*median(times), len(times), slices.Min(times).Milliseconds(), slices.Max(times).Milliseconds())
	return nil
}

func archivesOf(install []string, mirror string) (files []string, size int64, err error) {
	output, _, _, err := run(slices.Concat(install, []string{"--dry-run", "--json"}), mirror)
	if err != nil {
		return nil, 0, err
	}
	var plan struct {
		Size      int64
		Downloads []struct{ URL string }
	}
	if err := json.Unmarshal(output, &plan); err != nil {
		return nil, 0, err
	}
	for _, download := range plan.Downloads {
		address, err := url.Parse(download.URL)
		if err != nil {
			return nil, 0, err
		}
		files = append(files, address.Path)
	}
	return files, plan.Size, nil
}

// run runs command with CUDA_ENV_HOME set to a new, empty directory, and deletes that directory afterwards. The result end
// is the time at which the command exited, so that the caller does not count the deletion.
func run(command []string, mirror string) (output []byte, state *os.ProcessState, end time.Time, err error) {
	store, err := os.MkdirTemp("", "cuda-env-bench")
	if err != nil {
		return nil, nil, end, err
	}
	defer func() { _ = os.RemoveAll(store) }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "CUDA_ENV_MIRROR="+mirror, "CUDA_ENV_HOME="+store)
	if output, err = cmd.Output(); err != nil {
		err = fmt.Errorf("%s: %w", cmd, err)
	}
	return output, cmd.ProcessState, time.Now(), err
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
