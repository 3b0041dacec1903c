// Package citest stands in for CI services in tests. It reads what a step wrote by each service's
// own rules, and shares no code with the writers.
package citest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Job is what a service remembers from one step to the next.
type Job struct {
	Provider         string
	Dir              string // Holds the files of the current step.
	Variables        map[string]string
	Outputs          map[string]string
	Warnings, Errors []string
	Summary          string

	tb        testing.TB
	prepended []string // The first of them comes first on PATH.
}

// New starts a job on "github", "gitlab" or "azure".
func New(tb testing.TB, provider, path string) *Job {
	return &Job{Provider: provider, Variables: map[string]string{"PATH": path}, Outputs: map[string]string{}, tb: tb}
}

// Path returns the PATH of the next step.
func (j *Job) Path() string {
	return strings.Join(append(slices.Clone(j.prepended), j.Variables["PATH"]), string(os.PathListSeparator))
}

// StartStep makes a new Dir, and returns the step's environment.
func (j *Job) StartStep() []string {
	j.Dir = j.tb.TempDir()
	// The GitHub action builds its own cuda-env, in which origin.Site is not emptied. Set a mirror that does not exist, so
	// that it cannot download from NVIDIA. A CUDA_ENV_MIRROR in j.Variables comes later, and overrides this one.
	environ := []string{"PATH=" + j.Path(), "CUDA_ENV_MIRROR=file:///no-mirror-in-this-test"}
	for name, value := range j.Variables {
		if name != "PATH" {
			environ = append(environ, name+"="+value)
		}
	}
	switch j.Provider {
	case "github":
		for _, name := range []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"} {
			environ = append(environ, name+"="+filepath.Join(j.Dir, name))
		}
		return append(environ, "GITHUB_ACTIONS=true")
	case "azure":
		return append(environ, "TF_BUILD=True", "AGENT_TEMPDIRECTORY="+j.Dir)
	}
	return append(environ, "GITLAB_CI=true")
}

// EndStep updates the job from the files that the step wrote, and from the commands in its log, such as "::warning::". log
// must have both standard output and standard error, because the services look for commands in both.
func (j *Job) EndStep(log string) {
	lines := regexp.MustCompile(`\r\n|\r|\n`).Split(log, -1)
	switch j.Provider {
	case "github":
		j.readGitHub(lines)
	case "azure":
		j.readAzure(lines)
	default:
		j.readGitLab()
	}
}

func (j *Job) file(name string) string {
	content, err := os.ReadFile(filepath.Join(j.Dir, name))
	if !os.IsNotExist(err) {
		require.NoError(j.tb, err)
	}
	return string(content)
}

func (j *Job) prepend(dir string) {
	j.prepended = slices.Insert(slices.DeleteFunc(j.prepended, func(old string) bool { return old == dir }), 0, dir)
}

func (j *Job) note(level, message string) {
	require.Contains(j.tb, []string{"warning", "error"}, level, "an unexpected command")
	if level == "warning" {
		j.Warnings = append(j.Warnings, message)
	} else {
		j.Errors = append(j.Errors, message)
	}
}

// decode undoes the escaping in a log command. percent is the service's escape for "%", such as "%25". As in the services,
// it is replaced last, so that "%250A" becomes "%0A" and not a line break.
func decode(text, percent string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text, "%0D", "\r"), "%0A", "\n"), percent, "%")
}

func (j *Job) readGitHub(log []string) {
	j.readPairs(j.file("GITHUB_ENV"), j.Variables)
	j.readPairs(j.file("GITHUB_OUTPUT"), j.Outputs)
	for _, dir := range strings.FieldsFunc(j.file("GITHUB_PATH"), func(r rune) bool { return r == '\r' || r == '\n' }) {
		j.prepend(dir)
	}
	j.Summary += j.file("GITHUB_STEP_SUMMARY")
	command := regexp.MustCompile(`^\s*::(\S+?)(?: .*?)?::(.*)$`)
	for _, line := range log {
		if match := command.FindStringSubmatch(line); match != nil {
			j.note(match[1], decode(match[2], "%25"))
		} else {
			require.NotContains(j.tb, line, "##[", "GitHub reads ##[ anywhere in a line as the start of a command in its older syntax")
		}
	}
}

func (j *Job) readPairs(text string, into map[string]string) {
	for lines := strings.Split(text, "\n"); len(lines) > 0; lines = lines[1:] {
		name, value, isPair := strings.Cut(lines[0], "=")
		switch {
		case strings.Contains(name, "<<"):
			name, delimiter, _ := strings.Cut(lines[0], "<<")
			end := slices.Index(lines, delimiter)
			require.Positive(j.tb, end, "no closing delimiter")
			into[name], lines = strings.Join(lines[1:end], "\n"), lines[end:]
		case isPair:
			into[name] = value
		default:
			require.Empty(j.tb, lines[0], "invalid format")
		}
	}
}

func (j *Job) readAzure(log []string) {
	command := regexp.MustCompile(`##vso\[task\.(\w+) ?([^\]]*)\](.*)`)
	for _, line := range log {
		match := command.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		data, properties := decode(strings.NewReplacer("%3B", ";", "%5D", "]").Replace(match[3]), "%AZP25"), map[string]string{}
		for property := range strings.SplitSeq(match[2], ";") {
			key, value, _ := strings.Cut(property, "=")
			properties[strings.ToLower(key)] = value
		}
		switch name := properties["variable"]; {
		case match[1] == "prependpath":
			j.prepend(data)
		case match[1] == "uploadsummary":
			j.Summary += j.file(filepath.Base(data))
		case match[1] != "setvariable":
			j.note(properties["type"], data)
		case properties["isoutput"] == "true":
			j.Outputs[name] = data
		case properties["preservecase"] == "true":
			j.Variables[name] = data
		default:
			j.Variables[strings.ToUpper(name)] = data
		}
	}
}

func (j *Job) readGitLab() {
	report := j.file("cuda.env")
	require.Less(j.tb, len(report), 5*1024)
	reference := regexp.MustCompile(`\$\w+|\$\{\w+\}|%\w+%`)
	names := map[string]bool{}
	for line := range strings.Lines(report) {
		name, value, ok := strings.Cut(line, "=")
		require.True(j.tb, ok, "invalid format")
		name, value = strings.TrimSpace(name), reference.ReplaceAllString(strings.TrimSpace(value), "")
		require.Regexp(j.tb, `^\w+$`, name)
		names[name] = true
		if output, ok := strings.CutPrefix(name, "CUDA_ENV_"); ok && output != "UNDO" {
			j.Outputs[strings.ToLower(output)] = value
		} else {
			j.Variables[name] = value
		}
	}
	require.LessOrEqual(j.tb, len(names), 20)
}
