package nvrtc_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// standIn does on Windows what the real NVRTC does on Linux: its first compilation ends the process on SIGINT.
// It imitates signal() of Microsoft's C runtime, which adds a console handler for good. Wine's adds it at start-up.
const standIn = `#include <string.h>
#include <windows.h>
static volatile int quits;
static BOOL WINAPI handle(DWORD event) { if (quits) ExitProcess(4); return FALSE; }
int nvrtcVersion(int *major, int *minor) { *major = 12, *minor = 4; return 0; }
int nvrtcCreateProgram(size_t *program, const char *source) { *program = 1 + strlen(source); return 0; }
int nvrtcDestroyProgram(void) { return 0; }
int nvrtcGetProgramLogSize(size_t program, size_t *size) { return *size = 0; }
int nvrtcGetPTXSize(size_t program, size_t *size) { *size = 4; return 0; }
int nvrtcGetPTX(size_t program, char *ptx) { strcpy(ptx, "ptx"); return 0; }
int nvrtcCompileProgram(size_t program) {
	static int compilations;
	if (!compilations++) quits = SetConsoleCtrlHandler(handle, TRUE);
	if (program > 1) GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), Sleep(500);
	return quits = 0;
}`

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for _, name := range []string{"nvrtc64_120_0.dll", "nvrtc-builtins64_124.dll", "cudart64_12.dll"} {
		testenv.DLL(t, filepath.Join(root, "bin", name), standIn)
	}
	writeHeader(t, filepath.Join(root, "include/cuda.h"), "#define CUDA_VERSION 12040\n")
	writeHeader(t, filepath.Join(root, "include/cuda_runtime_api.h"), "#define CUDART_VERSION 12040\n")
	writeHeader(t, filepath.Join(root, "include/cuda_runtime.h"), "\n")
	program := filepath.Join(root, "nvrtc.test.exe")
	testenv.BuildTests(t, program, []string{"GOOS=windows", "GOARCH=amd64"}, "./nvrtc")
	cmd := testenv.Wine(t, program, "-test.v", "-test.run=CtrlC")
	cmd.Env = append(cmd.Env, "CUDAENV_TEST_STAND_IN=1", "CUDA_PATH="+testenv.WinePath(root))
	assert.Contains(t, testenv.Run(t, cmd), "--- PASS: TestCtrlCReachesTheProgram")
}
