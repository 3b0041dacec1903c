#include <cuda/std/type_traits>

#include "report.h"

static_assert(__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10 == CUDART_VERSION, "nvcc and the headers differ");

__global__ void twice(float *x) { x[threadIdx.x] *= 2; }

int main() { report("/libcudart.so"); }
