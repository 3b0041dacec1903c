package ci

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"
)

// gitlab appends to a dotenv report, which reaches later jobs. It cannot unset a variable, so it
// empties it. GitLab has no outputs, so they become the variables CUDA_ENV_ROOT and so on.
type gitlab struct{ Step }

// GitLab's default limits on a report. It drops one that exceeds them.
const (
	gitlabMaxBytes     = 5*1024 - 1
	gitlabMaxVariables = 20
)

func (g gitlab) Publish(setup Setup) error {
	changes := slices.Clone(setup.Changes)
	for _, output := range setup.outputs() {
		output.Name = "CUDA_ENV_" + strings.ToUpper(output.Name)
		changes = append(changes, output)
	}
	if err := checkValues("GitLab", changes, checkGitLabValue); err != nil {
		return err
	}
	var text strings.Builder
	for _, change := range changes {
		text.WriteString(change.Name + "=" + change.Value + "\n")
	}
	if err := g.checkLimits(text.String()); err != nil {
		return err
	}
	if err := appendAll(addition{g.DotenvFile, text.String()}); err != nil {
		return err
	}
	_, err := fmt.Fprintf(g.Stdout, "%sLater jobs get it if %q is listed under artifacts:reports:dotenv.\n", setup.logLine(), g.DotenvFile)
	return err
}

func checkGitLabValue(value string) error {
	switch {
	case strings.ContainsAny(value, "\r\n"):
		return errors.New("a dotenv report cannot hold a line break")
	case strings.TrimSpace(value) != value:
		return errors.New("a dotenv report loses white space at either end of a value")
	case strings.Contains(value, "$") || hasPercentName(value):
		return errors.New("GitLab expands $NAME and %NAME% in a value")
	}
	return nil
}

func hasPercentName(value string) bool {
	pieces := strings.Split(value, "%")
	return len(pieces) > 2 && slices.ContainsFunc(pieces[1:len(pieces)-1], func(name string) bool {
		return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	})
}

func (g gitlab) checkLimits(text string) error {
	var report []byte
	file, err := os.Open(g.DotenvFile)
	if err == nil {
		report, err = io.ReadAll(io.LimitReader(file, gitlabMaxBytes))
		err = errors.Join(err, file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(report) > 0 && report[len(report)-1] != '\n' {
		report = append(report, '\n')
	}
	whole, names := string(report)+text, map[string]bool{}
	for line := range strings.Lines(whole) {
		name, _, _ := strings.Cut(line, "=")
		names[strings.TrimSpace(name)] = true
	}
	if len(whole) > gitlabMaxBytes || len(names) > gitlabMaxVariables {
		return fmt.Errorf(`%q would exceed GitLab's limits of 5 KB and %d variables: use eval "$(cuda-env)" in each job instead`,
			g.DotenvFile, gitlabMaxVariables)
	}
	return nil
}

func (g gitlab) Warn(message string) {
	_, _ = fmt.Fprintf(g.Stderr, "cuda-env: warning: %s\n", message)
}

func (g gitlab) Fail(message string) { _, _ = fmt.Fprintf(g.Stderr, "cuda-env: %s\n", message) }
