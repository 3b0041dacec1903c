#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

/* Prints the version of the headers, and the file that is mapped for the library. */
static inline void report(const char *library) {
  char line[4096];
  int version;
  FILE *maps = fopen("/proc/self/maps", "r");
  cudaRuntimeGetVersion(&version);
  printf("%d.%d ", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  while (maps && fgets(line, sizeof line, maps)) {
    if (strstr(line, library)) {
      fputs(strchr(line, '/'), stdout);
      break;
    }
  }
  fflush(stdout);
}
