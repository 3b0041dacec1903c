// The benchmark's loop in C. It is loaded into the Go program, so that both use one queue by turns.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// Only the argument that changes is set for each launch, as a careful program would do.
cl_int launch_batch(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, size_t items, cl_int launches) {
	cl_int status = CL_SUCCESS;
	for (cl_uint i = 0; i < 3 && !status; i++) status = clSetKernelArg(kernel, i, sizeof buffer, &buffer);
	for (cl_int i = 0; i < launches && !status; i++) {
		status = clSetKernelArg(kernel, 3, sizeof i, &i);
		if (!status) status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL);
	}
	return status ? status : clFinish(queue);
}
