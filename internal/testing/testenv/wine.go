package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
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
	prefix := winePrefix(tb)
	holdPrefix(tb, (*flock.Flock).RLock)
	cmd.Env = wineEnvironment(prefix)
	startWine.Do(func() {
		// Start Wine's server and its services ahead of the test's program, for two reasons. They take seconds to start
		// and by default exit 3 seconds after the last program, so -p30 keeps them for 30. They also inherit the output
		// pipes of the program that starts them, so a test that read those pipes would block until the server exited. Both
		// commands fail harmlessly if another package's tests have started the server.
		for _, start := range []*exec.Cmd{exec.Command(Program(tb, "wineserver"), "-p30"), exec.Command(cmd.Path, "cmd", "/c", "exit")} {
			start.Env = wineEnvironment(prefix)
			_ = start.Run()
		}
	})
	return cmd
}

var startWine sync.Once

// WineAlone keeps all other tests out of Wine until this one ends. A test that changes the registry must call it first,
// because all packages share one registry.
func WineAlone(tb testing.TB) {
	tb.Helper()
	holdPrefix(tb, (*flock.Flock).Lock)
}

// prefixHolders has the tests of this process that hold a lock on Wine's prefix.
var prefixHolders sync.Map

func holdPrefix(tb testing.TB, take func(*flock.Flock) error) {
	tb.Helper()
	if _, isHeld := prefixHolders.LoadOrStore(tb, true); isHeld {
		return
	}
	lock := flock.New(winePrefix(tb) + ".lock")
	if err := take(lock); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = lock.Unlock() })
}

// WinePath returns the name under which Windows programs see an absolute Unix path.
func WinePath(path string) string {
	return "Z:" + strings.ReplaceAll(path, "/", `\`)
}

func wineEnvironment(prefix string) []string {
	return []string{
		"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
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
