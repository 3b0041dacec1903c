package inspect

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host/disk"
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
	if !u.owner.isWheel && lacksExecuteBit(u.path) {
		fail("", "chmod +x "+cmdline.Quote(u.path), "is not executable")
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
	case lacksExecuteBit(interpreter):
		fail(interpreter, "chmod +x "+cmdline.Quote(interpreter), "needs the interpreter %s to start, which is not executable", interpreter)
	case c.SelfContained && !search.IsSystemDir(filepath.Dir(interpreter)):
		fail(interpreter, relink, "needs the interpreter %s to start, which other machines do not have there", interpreter)
	}
}

func lacksExecuteBit(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 == 0
}
