package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/env/flags"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
	"github.com/cudaenv/cudaenv/toolkit"
)

func (a *app) snapshotCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot",
		Short: "Print this machine as one small file, for a bug report",
		Long: "snapshot prints what cuda-env reads here: some variables, and the names of CUDA's files.\n" +
			"The home directory is written as /home/user, and compiler options that may be secrets\n" +
			"are left out. With --replay, other commands answer from the file on any machine.",
		Example: "  cuda-env snapshot > machine.txt\n  cuda-env explain --replay machine.txt",
		Args:    checked(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseFlags(cmd, "snapshot records every installation", filterFlags...); err != nil {
				return err
			}
			machine, err := a.machine()
			if err != nil {
				return err
			}
			finder := toolkit.Finder{Root: a.root}
			if !a.noPin {
				finder.ProjectDir = "."
			}
			recording, err := snapshot.Record(machine, finder, replayQuestions)
			if err != nil {
				return err
			}
			_, _ = a.stdout.Write(recording.Text()) // A failed write is reported at the end: see app.stdout.
			return nil
		},
	}
}

// replayedCommands returns the command lines that must work with --replay. The choice says which toolkit and components
// they ask for.
func replayedCommands(choice snapshot.Choice) [][]string {
	lines := [][]string{{"env"}, {"doctor"}, {"flags", "cmake"}, {"flags", "cgo", "cudart", "cuda"}}
	for _, name := range choice.Require {
		if libraries := name.Row().Libraries; len(libraries) > 0 && !name.IsDev() {
			lines = append(lines, []string{"flags", "ldflags", libraries[0].Name})
		}
	}
	if choice.Root != "" {
		return lines
	}
	for _, kind := range flags.Kinds() {
		lines = append(lines, []string{"flags", kind.Name, "--gpu=9.0"})
	}
	return append(lines, []string{"list"}, []string{"explain"}, []string{"env", "--ld-path=always", "--gpu=7.5"}, []string{"env", "--for-python"},
		[]string{"info", "--require=nvcc,cublas-dev,cudnn"}, []string{"which", "cudnn"})
}

// replayQuestions returns a function for each of the replayedCommands. Package snapshot runs them while it records the
// machine, so the snapshot holds every file and variable that these commands read.
func replayQuestions(choice snapshot.Choice) []snapshot.Question {
	options := []string{"--replay=snapshot"}
	if len(choice.Require) > 0 {
		options = append(options, "--require="+component.Join(choice.Require))
	}
	if choice.Root != "" {
		options = append(options, "--root="+choice.Root)
	}
	if !choice.Pinned {
		options = append(options, "--no-pin")
	}
	var questions []snapshot.Question
	for _, line := range replayedCommands(choice) {
		questions = append(questions, func(machine host.Machine) string { return runOn(machine, slices.Concat(line, options)) })
	}
	return questions
}

// runOn runs a command line that has --replay against a machine, and returns all that it prints.
func runOn(machine host.Machine, args []string) string {
	var output strings.Builder
	a := &app{args: args, stdout: bufio.NewWriter(&output), stderr: &output}
	a.recorded = machine
	err := a.execute()
	_ = a.stdout.Flush() // A strings.Builder takes every write.
	return fmt.Sprint(output.String(), err)
}
