// Jit times whole programs that compile their kernels, from the start of the process to the last result.
// The script run.sh builds the C side and runs this.
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// contender is a program with caches of its own: ours, CuPy's, and the driver's, which NVRTC uses too.
type contender struct {
	name    string
	command []string
	env     []string
	want    int
	turns   int // Later starts to time.
}

// run is the time until a contender printed its result, and what it printed after that.
type run struct {
	took time.Duration
	note string
}

func main() {
	peers := flag.String("peers", "", "the directory peers")
	floor := flag.String("floor", "", "the program built from peers/floor.c")
	turns := flag.Int("turns", 7, "how many later starts to time")
	flag.Parse()
	if flag.NArg() == 2 {
		start(flag.Arg(0), must(strconv.Atoi(flag.Arg(1))))
		return
	}
	contenders := func(file string, count int) (ours, uncached, cupy contender) {
		args, want := []string{filepath.Join(*peers, file), strconv.Itoa(count)}, threads*count*(count+1)/2
		self := append([]string{must(os.Executable())}, args...)
		return contender{"Go", self, nil, want, *turns},
			contender{"Go, no cache", self, []string{"CUDA_ENV_NO_CACHE=1"}, want, 0},
			contender{"CuPy", append([]string{"python3", filepath.Join(*peers, "start.py")}, args...), nil, want, *turns}
	}
	ours, uncached, cupy := contenders("small.cu", 100)
	small := []contender{{"C, no kernel", []string{*floor}, nil, 0, *turns}, ours, uncached}
	if exec.Command("python3", "-c", "import cupy").Run() == nil {
		small = append(small, cupy)
	}
	compare("100 small kernels", small...)
	ours, uncached, _ = contenders("cub.cu", 10)
	compare("10 kernels with CUB", ours, uncached)
}

// compare prints each contender's first start, and the median of its later ones, which take turns.
func compare(title string, contenders ...contender) {
	caches := must(os.MkdirTemp("", "jit"))
	defer func() { check(os.RemoveAll(caches)) }()
	runs := make([][]run, len(contenders))
	for turn := range contenders[0].turns + 1 {
		for i, c := range contenders {
			if turn <= c.turns {
				runs[i] = append(runs[i], c.start(filepath.Join(caches, strconv.Itoa(i))))
			}
		}
	}
	fmt.Println(title)
	for i, c := range contenders {
		fmt.Printf("  %-13s first %6.3f s  %s\n", c.name, runs[i][0].took.Seconds(), runs[i][0].note)
		if later := runs[i][1:]; len(later) > 0 {
			slices.SortFunc(later, func(a, b run) int { return cmp.Compare(a.took, b.took) })
			median := later[len(later)/2]
			fmt.Printf("  %-13s later %6.3f s (%.3f to %.3f)  %s\n", "", median.took.Seconds(), later[0].took.Seconds(), later[len(later)-1].took.Seconds(), median.note)
		}
	}
}

func (c contender) start(caches string) run {
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Env = append(os.Environ(), "CUDA_ENV_CACHE_DIR="+caches, "CUPY_CACHE_DIR="+caches+"/cupy", "CUDA_CACHE_PATH="+caches+"/driver")
	cmd.Env, cmd.Stderr = append(cmd.Env, c.env...), os.Stderr
	output := bufio.NewReader(must(cmd.StdoutPipe()))
	began := time.Now()
	check(cmd.Start())
	line, _ := output.ReadString('\n') // Wait reports a failure.
	took := time.Since(began)
	check(cmd.Wait())
	sum, note, _ := strings.Cut(strings.TrimSpace(line), " ")
	if sum != strconv.Itoa(c.want) {
		log.Fatalf("%s: the sum is %s, not %d", c.name, sum, c.want)
	}
	return run{took, note}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
