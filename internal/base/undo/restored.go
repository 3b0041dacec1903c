package undo

import "slices"

// Some scripts save PATH in a variable that we do not know, and restore it later. The restored value is the
// result of an earlier edit than the last. So that --unset can still take that edit back, the record keeps
// the earlier edits of PATH whose results someone else has changed, and so may have saved.

const (
	pathVariable = "PATH"

	// maxOlderPaths limits the earlier edits in a record. The oldest are kept: they serve the outermost scripts.
	maxOlderPaths = 4
)

// revertPath takes back the edit that explains PATH's value. latest holds the last edit of PATH, if there is one.
// It returns the edits that the next record must keep.
func (e *environment) revertPath(older, latest []listEdit) []listEdit {
	all := slices.Concat(older, latest)
	for i, edit := range slices.Backward(all) {
		if edit.resultHash == hashOf(e.Getenv(pathVariable)) {
			e.revertList(edit)
			return all[:i]
		}
	}
	if len(latest) > 0 {
		for _, edit := range slices.Backward(all) {
			if e.revertList(edit) {
				break
			}
		}
	}
	return all[:min(len(all), maxOlderPaths)]
}
