package inspect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkStart checks what the kernel needs to start a Linux program: its execute bit, and its interpreter, which is the loader.
func (c *checker) checkStart(u *unit) {
	if u.file.Kind != object.Program || u.file.OS != "linux" || !c.loader.Native(u.file) {
		return
	}
	fail := func(subject, fix, format string, args ...any) {
		u.findings = append(u.findings, Finding{
			ID: CannotStart, Status: Failure, File: tidy(u.path), Subject: subject, Summary: fmt.Sprintf(format, args...), Fix: fix,
		})
	}
	if fix := executeFix(u.path); fix != "" && !u.owner.isWheel {
		fail("", fix, "is not executable")
	}
	interpreter := u.file.Interpreter
	if interpreter == "" { // A static program.
		return
	}
	const relink = "link it again with the system's own compiler, or run it on the system that it was built for"
	info, err := binfile.Inspect(interpreter)
	if err == nil {
		err = info.Check(u.file.OS, u.file.Arch)
	}
	switch {
	case err != nil:
		fail(interpreter, relink, "needs the interpreter %s to start: %s", interpreter, disk.Reason(err))
	case executeFix(interpreter) != "":
		fail(interpreter, executeFix(interpreter), "needs the interpreter %s to start, which is not executable", interpreter)
	case c.SelfContained && !search.IsSystemDir(filepath.Dir(interpreter)):
		fail(interpreter, relink, "needs the interpreter %s to start, which other machines do not have there", interpreter)
	}
}

// executeFix returns "" if this user may execute a file, and otherwise what to do about it.
func executeFix(path string) string {
	// For a path with a slash, LookPath only asks the kernel for the permission.
	if _, err := exec.LookPath(ldso.Absolute(path)); err == nil {
		return ""
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o111 == 0o111 {
		return "move it off its file system, which is mounted with noexec"
	}
	return "chmod a+x " + cmdline.Quote(path)
}
