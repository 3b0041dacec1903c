//go:build !linux

package install

import "os/exec"

func exchange(_, _ string) bool { return false }

func endWithUs(*exec.Cmd) {}
