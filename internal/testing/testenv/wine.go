package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Go's runtime needs ProcessPrng, which Wine 8 lacks.
const processPrngSource = `#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG size);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T size) {
	return SystemFunction036(buffer, (ULONG)size);
}
`

// Wine returns a command that runs a Windows program. Append to its Env to set variables.
func Wine(tb testing.TB, program string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Program(tb, "wine"), append([]string{program}, args...)...)
	cmd.Env = wineEnvironment(winePrefix(tb))
	return cmd
}

// WinePath returns the name under which Windows programs see an absolute Unix path.
func WinePath(path string) string {
	return "Z:" + strings.ReplaceAll(path, "/", `\`)
}

func wineEnvironment(prefix string) []string {
	return []string{
		"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=",
		"LANG=C.UTF-8", "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"),
	}
}

// winePrefix makes the prefix once for all packages: it takes many seconds. Packages are tested
// side by side, so each builds one of its own and the first to finish renames it into place.
func winePrefix(tb testing.TB) string {
	tb.Helper()
	prefix := filepath.Join(os.TempDir(), fmt.Sprintf("cudaenv-wine-%d", os.Getuid()))
	if _, err := os.Stat(prefix); err == nil {
		return prefix
	}
	wine, server := Program(tb, "wine"), Program(tb, "wineserver")
	scratch := filepath.Join(tb.TempDir(), "prefix")
	boot := func() error {
		for _, cmd := range []*exec.Cmd{exec.Command(wine, "wineboot", "--init"), exec.Command(server, "-w")} {
			cmd.Env = wineEnvironment(scratch)
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("%s: %w", cmd, err)
			}
		}
		return nil
	}
	if boot() != nil { // The first boot of a new prefix can fail.
		if err := boot(); err != nil {
			tb.Fatal(err)
		}
	}
	if dll := filepath.Join(scratch, "drive_c/windows/system32/bcryptprimitives.dll"); !exists(dll) {
		DLL(tb, dll, processPrngSource, "-ladvapi32")
	}
	if err := os.Rename(scratch, prefix); err != nil && !exists(prefix) {
		tb.Fatal(err)
	}
	return prefix
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
