//go:build !linux

package install

import (
	"os/exec"
)

func killWithParent(*exec.Cmd) {}
