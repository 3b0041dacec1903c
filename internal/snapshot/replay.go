package snapshot

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
)

// replay answers a search's questions from a snapshot.
type replay struct {
	Files
	recorded *Snapshot
}

// Machine returns the recorded machine. It is safe for concurrent use.
func (s *Snapshot) Machine() host.Machine {
	return &replay{Files{Paths: s.paths(), Root: s.volumes.root}, s}
}

// NewMachine returns a machine that has only files and variables: its loader knows no library.
func NewMachine(files Files, goos, goarch string, environ []string) host.Machine {
	return &replay{files, &Snapshot{os: goos, arch: goarch, environ: environ}}
}

func (r *replay) OS() string         { return r.recorded.os }
func (r *replay) Arch() string       { return r.recorded.arch }
func (r *replay) Executable() string { return r.recorded.executable }
func (r *replay) Live() bool         { return false }
func (r *replay) RootOnly() bool     { return false }

func (r *replay) WrapperReader() host.WrapperReader { return nil }
func (r *replay) Environ() []string                 { return slices.Clone(r.recorded.environ) }
func (r *replay) Registry() []string                { return slices.Clone(r.recorded.registry) }

func (r *replay) Getenv(name string) string {
	value, _ := host.Lists(r).LookupEnv(r.recorded.environ, name)
	return value
}

func (r *replay) Getwd() (string, error) { return recorded(r.recorded.cwd) }

func (r *replay) Home() (string, error) {
	return recorded(cmp.Or(r.recorded.home, r.Getenv(homeVariable(r))))
}

func homeVariable(machine host.Machine) string {
	if machine.OS() == "windows" {
		return "USERPROFILE"
	}
	return "HOME"
}

func recorded(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the directory is not known on this machine")
	}
	return dir, nil
}

func (r *replay) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	if r.recorded.cacheDamaged {
		return nil, ldcache.ErrDamaged
	}
	return slices.DeleteFunc(slices.Clone(r.recorded.cache), func(e ldcache.Entry) bool { return !strings.HasPrefix(e.Name, prefix) }), nil
}

func (r *replay) Loaded(keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(r.recorded.loaded), func(file string) bool { return !keep(r.Paths.Base(file)) })
}

func (r *replay) Probe(name string) string {
	for _, answer := range r.recorded.probes {
		if r.Paths.Equal(answer.Name, name) {
			return answer.Path
		}
	}
	return ""
}
