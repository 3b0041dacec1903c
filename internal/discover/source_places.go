package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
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

// offerPatterns offers each path in turn. A path may end in "*", as /opt/cuda-* does.
func (s *search) offerPatterns(patterns ...string) bool {
	for _, pattern := range patterns {
		if !s.offerPattern(pattern) {
			return false
		}
	}
	return true
}

func (s *search) offerPattern(pattern string) bool {
	d := s.disk
	prefix, hasStar := strings.CutSuffix(d.Fold(d.Base(pattern)), "*")
	if !hasStar {
		return s.offer(ldso.SourceUsual, pattern, s.catalog.identify(pattern))
	}
	paths := d.Children(d.Dir(pattern), disk.HasPrefix(prefix))
	// Equal CUDA versions keep this order, so that cuda-12.4.1 is preferred to cuda-12.4.0.
	slices.Reverse(paths)
	return s.offerNewest(ldso.SourceUsual, pattern, paths)
}

func (s *search) offerHPCRoot() bool {
	const name = "NVHPC_ROOT"
	value := s.disk.Machine.Getenv(name)
	if value == "" {
		return true
	}
	found, _ := s.catalog.interpret(value)
	return s.offer(name, value, found)
}

// offerVersionedVariables offers the variables like CUDA_PATH_V12_9, the newest first.
func (s *search) offerVersionedVariables() bool {
	var variables []rootVariable
	for _, setting := range s.disk.Machine.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		if !strings.HasPrefix(name, "CUDA_PATH_V") {
			continue
		}
		if value := s.disk.Machine.Getenv(name); value != "" {
			found, _ := s.catalog.interpret(value)
			variables = append(variables, rootVariable{name: name, value: value, found: found})
		}
	}
	if len(variables) == 0 {
		s.offerNothing("CUDA_PATH_V*", "not set")
	}
	versionOf := func(v rootVariable) version.Version {
		if len(v.found.installations) == 0 {
			return version.Unknown()
		}
		return v.found.installations[0].Version
	}
	slices.SortFunc(variables, func(a, b rootVariable) int {
		return cmp.Or(versionOf(b).Compare(versionOf(a)), strings.Compare(a.name, b.name))
	})
	for _, v := range variables {
		if !s.offer(v.name, v.value, v.found) {
			return false
		}
	}
	return true
}
