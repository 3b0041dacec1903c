/* The least that any program pays: it starts the driver and a context, and prints the sum of no kernels. */
#include <cuda.h>
#include <stdio.h>

int main(void) {
	CUcontext context;
	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0)) return 1;
	puts("0");
	return fflush(stdout);
}
