package compute_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// Wine suspends a thread with SIGUSR1 and ends one with SIGQUIT. PoCL's LLVM takes over both, so that
// preemption hangs and a process can die as it exits. The Windows build cannot put Unix handlers back,
// so this preloaded library keeps LLVM from installing its own.
const keepWineSignals = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
	__typeof__(sigaction) *next = dlsym(RTLD_NEXT, "sigaction");
	Dl_info owner;
	if (action && dladdr(action->sa_handler, &owner) && strstr(owner.dli_fname, "libLLVM"))
		action = NULL;
	return next(number, action, old);
}
`

// Wine's OpenCL.dll passes each call on to the host's loader.
func TestOpenCLOnWindows(t *testing.T) {
	t.Parallel()
	openOpenCL(t)
	dir := t.TempDir()
	program := filepath.Join(dir, "compute.test.exe")
	cmd := testenv.Wine(t, program, "-test.v", "-test.timeout=2m", "-test.run", "^Test(Buffer|Launch|Device|KernelOptions|KernelIsBuiltOnce)")
	cmd.Env = append(cmd.Env, "LD_PRELOAD="+testenv.SharedLibrary(t, filepath.Join(dir, "signals.so"), keepWineSignals, "-ldl"))
	testenv.BuildTests(t, program, []string{"GOOS=windows"}, "./compute")
	output := testenv.Run(t, cmd)
	assert.Contains(t, output, "--- PASS: TestLaunchFromManyGoroutines/opencl-0")
	assert.NotContains(t, output, "--- SKIP")
}
