//go:build !linux

package install

import "os/exec"

func exchange(_, _ string) bool { return false }

func killWithParent(*exec.Cmd) {}
