/* Compiles a kernel with NVRTC. The arguments are its options. */
#include <nvrtc.h>

#include "report.h"

int main(int argc, const char **argv) {
  static char log[1 << 16];
  nvrtcProgram program;
  nvrtcCreateProgram(&program, "#include <cuda_fp16.h>\n__global__ void clear(__half *x) { *x = __float2half(0); }", "k.cu", 0, 0, 0);
  if (nvrtcCompileProgram(program, argc - 1, argv + 1) != NVRTC_SUCCESS) {
    nvrtcGetProgramLog(program, log);
    fputs(log, stderr);
    return 1;
  }
  report("/libnvrtc.so");
}
