// Parent starts a process that never finishes, and kills itself when it reads a line.
//
//	parent task FILE   hangs in a task
//	parent run FILE    hangs in a program that another program started, as nvcc starts cicc
package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/child"
)

var hang = child.Task[string, bool]{Name: "hang", Work: func(file string, _ func(bool)) bool { beat(file); return true }}

// beat stops after a while, so that a failed test leaves nothing running.
func beat(name string) {
	file, _ := os.Create(name)
	for range 1000 {
		_, _ = file.WriteString(".")
		time.Sleep(20 * time.Millisecond)
	}
}

func main() {
	hang.Serve()
	self, _ := os.Executable()
	switch mode, file := os.Args[1], os.Args[2]; mode {
	case "task":
		go hang.Ask(file, os.Environ(), time.Hour)
	case "run":
		go child.Run(child.Command{Program: self, Args: []string{"compiler", file}}, os.Environ(), time.Hour)
	case "compiler":
		_ = exec.Command(self, "pass", file).Run()
		return
	case "pass":
		beat(file)
		return
	}
	_, _ = fmt.Scanln(new(string))
	process, _ := os.FindProcess(os.Getpid())
	_ = process.Kill()
	select {}
}
