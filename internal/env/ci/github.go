package ci

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
)

// github appends to the files that the runner names. It cannot unset a variable, so it empties it.
type github struct{ Step }

func (g github) Publish(setup Setup) error {
	const service = "GitHub Actions"
	variables, prepend, warning := setup.splitPath(g.Getenv("PATH"))
	if err := cmp.Or(
		checkValues(service, slices.Concat(variables, setup.outputs()), forbid("\r", "runners disagree on whether a carriage return ends a line")),
		checkValues(service, asPathEntries(prepend), forbid("\r\n", "GITHUB_PATH takes one directory per line")),
	); err != nil {
		return err
	}
	var path strings.Builder
	for _, dir := range prepend {
		path.WriteString(dir + "\n")
	}
	var additions []addition
	for _, part := range []struct {
		variable, text string
		required       bool
	}{
		{"GITHUB_ENV", githubPairs(variables), true},
		{"GITHUB_PATH", path.String(), true},
		{"GITHUB_OUTPUT", githubPairs(setup.outputs()), false},
		{"GITHUB_STEP_SUMMARY", setup.summary(), false},
	} {
		if file := g.Getenv(part.variable); file != "" {
			additions = append(additions, addition{file, part.text})
		} else if part.required {
			return fmt.Errorf("%s is not set: run this in a step of GitHub Actions, and pass that variable through sudo or into a container", part.variable)
		}
	}
	if err := appendAll(additions...); err != nil {
		return err
	}
	if warning != "" {
		g.Warn(warning)
	}
	_, err := io.WriteString(g.Stdout, setup.logLine())
	return err
}

func forbid(characters, reason string) func(value string) error {
	return func(value string) error {
		if strings.ContainsAny(value, characters) {
			return errors.New(reason)
		}
		return nil
	}
}

func githubPairs(changes []envvar.Change) string {
	var text strings.Builder
	for _, change := range changes {
		if !strings.Contains(change.Value, "\n") {
			fmt.Fprintf(&text, "%s=%s\n", change.Name, change.Value)
			continue
		}
		delimiter := "CUDA_ENV_END"
		for strings.Contains(change.Value, delimiter) {
			delimiter += "_"
		}
		fmt.Fprintf(&text, "%s<<%s\n%s\n%[2]s\n", change.Name, delimiter, change.Value)
	}
	return text.String()
}

func (g github) Warn(message string) { g.annotate("warning", message) }

func (g github) Fail(message string) { g.annotate("error", message) }

func (g github) annotate(level, message string) {
	escaped := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(message)
	_, _ = fmt.Fprintf(g.Stdout, "::%s title=cuda-env::%s\n", level, escaped)
}
