package undo

import "slices"

// Some scripts save PATH in a variable that we do not know, and restore it later. For example: the exports for CUDA
// 12.4, then a script that saves PATH and extends it, then the exports for 13.0, and then the script restores PATH. Now
// PATH is the result of the first edit, and not of the last. So that --unset still works, the record keeps an earlier
// edit of PATH whenever someone else has changed PATH after it, and so may have saved it.

const (
	pathVariable = "PATH"

	// maxOlderPaths limits the earlier edits of PATH in a record. The oldest are kept, because the outermost script
	// restores PATH last.
	maxOlderPaths = 4
)

// revertPath undoes the edit that produced PATH's present value. older has the earlier edits of PATH, and latest has
// the last one, if there is one. It returns the edits that the next record must keep as its olderPaths.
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
