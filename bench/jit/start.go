package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/nvrtc"
)

const threads = 256

// start is the program that is timed. It compiles and runs variants of a kernel one after another, and prints
// their sum and where the time went.
func start(file string, count int) {
	spent, last := map[string]time.Duration{}, time.Now()
	lap := func(phase string) {
		now := time.Now()
		spent[phase], last = spent[phase]+now.Sub(last), now
	}
	source := string(must(os.ReadFile(file)))
	device := must(must(driver.Open()).Device(0))
	context := must(device.PrimaryContext())
	lap("driver")
	compiler := must(nvrtc.Open())
	lap("open")
	x, sum := must(driver.Upload(context, slices.Repeat([]float32{1}, threads))), must(driver.Upload(context, []float32{0}))
	lap("memory")
	for number := 1; number <= count; number++ {
		program := must(compiler.Compile(strings.ReplaceAll(source, "NUMBER", strconv.Itoa(number)), nvrtc.Options{Device: device}))
		lap("compile")
		kernel := must(must(context.LoadModule(program.Image())).Function("kernel"))
		lap("load")
		check(kernel.Launch(driver.ForElements(threads), x, sum))
		lap("run")
	}
	total := must(sum.Download())[0]
	lap("run")
	for phase := range spent {
		spent[phase] = spent[phase].Round(100 * time.Microsecond)
	}
	fmt.Println(int(total), strings.TrimPrefix(fmt.Sprint(spent), "map"))
}
