package discover

import (
	"cmp"
	"slices"
	"strings"
)

// SourceUsual is the source of what is in a well-known place.
const SourceUsual = "usual place"

func (s *search) offerUsualPlaces() {
	if s.Windows {
		_ = s.offerVersionedVariables() &&
			s.offerRegistry() &&
			s.offerPatterns(s.Join(s.programFiles(), "NVIDIA GPU Computing Toolkit/CUDA/v*"))
		return
	}
	_ = s.offerPatterns("/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", "/opt/cuda-*") &&
		s.offerHPCRoot() &&
		s.offerPatterns("/opt/nvidia/hpc_sdk/"+s.hpcPlatform()+"/*", "/usr")
}

// offerPatterns offers places in turn. A last element may end in "*".
func (s *search) offerPatterns(patterns ...string) bool {
	for _, pattern := range patterns {
		paths := []string{pattern}
		if prefix, ok := strings.CutSuffix(s.Fold(s.Base(pattern)), "*"); ok {
			paths = s.children(s.Dir(pattern), startingWith(prefix))
			slices.Reverse(paths) // Of two with one CUDA version, the later name is mostly the later release.
		}
		if !s.offerNewest(SourceUsual, pattern, paths) {
			return false
		}
	}
	return true
}

func (s *search) offerHPCRoot() bool {
	const name = "NVHPC_ROOT"
	value := s.machine.Getenv(name)
	if value == "" {
		return true
	}
	found, _ := s.interpret(value)
	return s.offer(name, value, found)
}

func (d *disk) hpcPlatform() string {
	switch d.machine.Arch() {
	case "amd64":
		return "Linux_x86_64"
	case "arm64":
		return "Linux_aarch64"
	}
	return "Linux_" + d.machine.Arch()
}

// offerVersionedVariables offers CUDA_PATH_V12_9 and its like, the newest first.
func (s *search) offerVersionedVariables() bool {
	var attempts []Attempt
	for _, setting := range s.machine.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		if !strings.HasPrefix(name, "CUDA_PATH_V") {
			continue
		}
		if value := s.machine.Getenv(name); value != "" {
			found, _ := s.interpret(value)
			attempts = append(attempts, Attempt{Source: name, Place: value, Installations: found.installations, Problem: found.problem})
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
		if !s.offer(a.Source, a.Place, finding{installations: a.Installations, problem: a.Problem}) {
			return false
		}
	}
	return true
}

func (s *search) offerRegistry() bool {
	return s.offerNewest("registry", "", s.absoluteEntries(s.machine.Registry()))
}

func (d *disk) programFiles() string {
	return cmp.Or(d.variableDir("ProgramW6432", ""), d.variableDir("ProgramFiles", ""), `C:\Program Files`)
}
