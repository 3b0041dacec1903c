package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

func (s *search) offerUsualPlaces() {
	if s.disk.Windows {
		_ = s.offerVersionedVariables() &&
			s.offerNewest("registry", "", s.disk.Absolute(s.disk.Machine.Registry())) &&
			s.offerPatterns(s.disk.Join(s.disk.ProgramFiles(), "NVIDIA GPU Computing Toolkit/CUDA/v*"))
		return
	}
	_ = s.offerPatterns("/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", "/opt/cuda-*") &&
		s.offerHPCRoot() &&
		s.offerPatterns(layout.HPCHome(s.disk)+"/*", "/usr")
}

// offerPatterns offers places in turn. A last element may end in "*".
func (s *search) offerPatterns(patterns ...string) bool {
	d := s.disk
	for _, pattern := range patterns {
		paths := []string{pattern}
		if prefix, ok := strings.CutSuffix(d.Fold(d.Base(pattern)), "*"); ok {
			paths = d.Children(d.Dir(pattern), disk.HasPrefix(prefix))
			slices.Reverse(paths) // Of two with the same CUDA version, the later name is usually the later release.
		}
		if !s.offerNewest(ldso.SourceUsual, pattern, paths) {
			return false
		}
	}
	return true
}

func (s *search) offerHPCRoot() bool {
	const name = "NVHPC_ROOT"
	value := s.disk.Machine.Getenv(name)
	if value == "" {
		return true
	}
	found, _ := s.catalog.Interpret(value)
	return s.offer(name, value, found)
}

// offerVersionedVariables offers the variables like CUDA_PATH_V12_9, the newest first.
func (s *search) offerVersionedVariables() bool {
	var attempts []Attempt
	for _, setting := range s.disk.Machine.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		if !strings.HasPrefix(name, "CUDA_PATH_V") {
			continue
		}
		if value := s.disk.Machine.Getenv(name); value != "" {
			found, _ := s.catalog.Interpret(value)
			attempts = append(attempts, Attempt{Source: name, Place: value, Installations: found.Installations, Problem: found.Problem})
		}
	}
	if len(attempts) == 0 {
		s.offerNothing("CUDA_PATH_V*", "not set")
	}
	slices.SortFunc(attempts, func(a, b Attempt) int {
		newest := func(a Attempt) *Installation { return append(a.Installations, &Installation{})[0] }
		return cmp.Or(newest(b).Version.Compare(newest(a).Version), strings.Compare(a.Source, b.Source))
	})
	for _, a := range attempts {
		if !s.offer(a.Source, a.Place, finding{Installations: a.Installations, Problem: a.Problem}) {
			return false
		}
	}
	return true
}
