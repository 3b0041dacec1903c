package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/nvccfile"
	"github.com/cudaenv/cudaenv/internal/host"
)

// mayBeScript counts text without "#!" too, which a shell runs all the same.
func mayBeScript(info binfile.Info) bool {
	return info.Format == binfile.Script || info.Format == binfile.Other
}

// WrapperReader is a machine that reads wrappers by itself. A recorder is one, so that it
// can keep where a script leads, and none of the lines and variables that told it so.
type WrapperReader interface {
	ReadWrapper(script string) []string
}

// ReadWrapper returns the paths of the compilers that a script names, not cleaned and not verified.
func ReadWrapper(machine host.Machine, script string) []string {
	if reader, ok := machine.(WrapperReader); ok {
		return reader.ReadWrapper(script)
	}
	return nvccfile.Wrapper{File: script, Getenv: machine.Getenv, Lines: func(keep func(string) bool) map[int]string {
		lines, _ := machine.Lines(script, maxScriptLines, keep)
		byNumber := make(map[int]string, len(lines))
		for _, line := range lines {
			byNumber[line.Number] = line.Text
		}
		return byNumber
	}}.Targets()
}

// wrapperTargets returns the programs called nvcc that a script may run. It is broken if all that it names are gone.
func (d *disk) wrapperTargets(script string) (targets []string, broken bool) {
	script = d.real(script)
	named := ReadWrapper(d.machine, script)
	targets = slices.DeleteFunc(d.absoluteEntries(named), func(target string) bool {
		return d.checkProgram(target) != nil || d.real(target) == script
	})
	return targets, len(named) > 0 && len(targets) == 0
}
