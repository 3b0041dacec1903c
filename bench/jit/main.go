// Jit times whole programs that compile their kernels, from the start of the process to the last result, and then linked code.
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

// contender is a program to time.
type contender struct {
	name    string
	command []string
	want    int // The sum that it must print.

	first, later []run
}

// run is one start of a contender.
type run struct {
	took   time.Duration // Until it printed its sum.
	phases string        // What it printed after the sum: where the time went.
}

func main() {
	peers := flag.String("peers", "", "the path of bench/jit/peers, which holds the kernels and start.py")
	floor := flag.String("floor", "", "the program built from peers/floor.c")
	firsts := flag.Int("first", 3, "how many first starts to time")
	laters := flag.Int("later", 9, "how many later starts to time")
	flag.Parse()
	if flag.NArg() == 3 {
		start(flag.Arg(0), flag.Arg(1), must(strconv.Atoi(flag.Arg(2))))
		return
	}
	self := []string{must(os.Executable())}
	python := []string{"python3", filepath.Join(*peers, "start.py")}
	newContender := func(name string, program []string, how, file string, count int) *contender {
		arguments := []string{how, filepath.Join(*peers, file), strconv.Itoa(count)}
		return &contender{name: name, command: slices.Concat(program, arguments), want: threads * count * (count + 1) / 2}
	}

	small := []*contender{
		newContender("CompileAll", self, "together", "small.cu", 100),
		newContender("Compile", self, "one-by-one", "small.cu", 100),
		{name: "C, no kernel", command: []string{*floor}},
	}
	if exec.Command("python3", "-c", "import cupy").Run() == nil {
		small = append(small,
			newContender("CuPy", python, "one-by-one", "small.cu", 100),
			newContender("CuPy, one module", python, "together", "small.cu", 100))
	}
	compare("100 small kernels", small, *firsts, *laters)
	cub := []*contender{
		newContender("CompileAll", self, "together", "cub.cu", 48),
		newContender("Compile", self, "one-by-one", "cub.cu", 48),
	}
	// Use few runs here, because compiling these kernels one by one with empty caches is slow.
	compare("48 kernels with CUB", cub, 1, 3)
	compareLinking()
}

// compare lets the contenders take turns, and prints their medians, each also as a multiple of the first contender's.
// Each contender runs firsts times with empty caches (a "first start"). It then runs laters times with the caches that the
// last of those runs filled (a "later start").
func compare(title string, contenders []*contender, firsts, laters int) {
	root := must(os.MkdirTemp("", "jit"))
	defer func() { check(os.RemoveAll(root)) }()
	for turn := range firsts + laters {
		for i, c := range contenders {
			caches := filepath.Join(root, strconv.Itoa(i))
			if turn < firsts {
				check(os.RemoveAll(caches))
				c.first = append(c.first, c.start(caches))
			} else {
				c.later = append(c.later, c.start(caches))
			}
		}
	}
	fmt.Println(title)
	for _, c := range contenders {
		report(c.name, "first", c.first, contenders[0].first)
		report("", "later", c.later, contenders[0].later)
	}
}

func median(runs []run) run {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.took, b.took) })
	return runs[len(runs)/2]
}

func report(name, kind string, runs, reference []run) {
	if len(runs) == 0 {
		return
	}
	middle := median(runs)
	fastest, slowest := runs[0].took.Seconds(), runs[len(runs)-1].took.Seconds()
	ratio := middle.took.Seconds() / median(reference).took.Seconds()
	fmt.Printf("  %-16s %s %6.3f s (%.3f to %.3f)  %5.2f times  %s\n", name, kind, middle.took.Seconds(), fastest, slowest, ratio, middle.phases)
}

// start runs the contender once, with all its caches in one directory: ours, CuPy's, and the driver's, which NVRTC uses too.
func (c *contender) start(caches string) run {
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Env = append(os.Environ(), "CUDA_ENV_CACHE_DIR="+caches, "CUPY_CACHE_DIR="+caches+"/cupy", "CUDA_CACHE_PATH="+caches+"/driver")
	cmd.Stderr = os.Stderr
	output := bufio.NewReader(must(cmd.StdoutPipe()))
	began := time.Now()
	check(cmd.Start())
	line, _ := output.ReadString('\n') // If the program failed before it printed, Wait reports that.
	took := time.Since(began)
	check(cmd.Wait())
	sum, phases, _ := strings.Cut(strings.TrimSpace(line), " ")
	if sum != strconv.Itoa(c.want) {
		log.Fatalf("%s: the sum is %s, not %d", c.name, sum, c.want)
	}
	return run{took, phases}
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
