"""The loops of ../main.go in CuPy. Usage: launch.py kernels.ptx"""
import statistics
import sys
import time

import cupy
import cupyx
import numpy

COPY_SIZE, STREAM, BURST = 256 << 20, 10000, 200


def seconds(samples, steps, time_the_wait, step):
    times = []
    for _ in range(samples + 1):
        start = time.perf_counter()
        for _ in range(steps):
            step()
        queued = time.perf_counter()
        cupy.cuda.runtime.deviceSynchronize()
        times.append((time.perf_counter() if time_the_wait else queued) - start)
    return statistics.median(times[1:]) / steps


a = cupy.empty(COPY_SIZE, cupy.uint8)
arguments = (a, cupy.empty(1, cupy.float32), cupy.empty(1, cupy.float32), numpy.int32(1))
module = cupy.RawModule(path=sys.argv[1])
empty, four = module.get_function("empty"), module.get_function("four")
host = cupyx.empty_pinned(COPY_SIZE, numpy.uint8)
host.reshape(-1, 256)[:] = numpy.arange(256, dtype=numpy.uint8) * 31

print("launch-empty-ns", 1e9 * seconds(9, STREAM, True, lambda: empty((1,), (1,), ())))
print("launch-4-arguments-ns", 1e9 * seconds(9, STREAM, True, lambda: four((1,), (1,), arguments)))
print("burst-4-arguments-ns", 1e9 * seconds(201, BURST, False, lambda: four((1,), (1,), arguments)))
print("to-device-GB/s", COPY_SIZE / 1e9 / seconds(9, 1, True, lambda: a.set(host)))
print("to-host-GB/s", COPY_SIZE / 1e9 / seconds(9, 1, True, lambda: a.get(out=host)))
