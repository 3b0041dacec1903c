package discover

import "github.com/cudaenv/cudaenv/internal/host/disk"

// problem says why a path leads to no installation. The zero value means that there is none.
type problem struct {
	kind problemKind
	text string
}

type problemKind uint8

const (
	noProblem problemKind = iota
	// nothingThere is the ordinary outcome for most places: they do not exist, or hold nothing of CUDA.
	nothingThere
	// unusable means that the path or the files there are faulty. The text is the end of a sentence whose subject is
	// the path, such as "is a bundle that was not finished".
	unusable
	// failed means that reading failed. The text needs no subject, as in "permission denied".
	failed
)

var (
	noToolkit = problem{nothingThere, "has no cudart, headers, nvrtc or nvcc"}
	noMatches = problem{nothingThere, "nothing is there"}
)

func problemOf(err error) problem {
	if disk.IsAbsent(err) {
		return problem{nothingThere, disk.Absent}
	}
	return problem{failed, disk.Reason(err)}
}

// clause returns the problem of a path in a form that can follow a colon: "it does not exist", "permission denied".
func (p problem) clause() string {
	if p.kind == failed {
		return p.text
	}
	return "it " + p.text
}
