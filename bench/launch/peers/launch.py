"""The comparison of ../main.go, for CuPy. Usage: launch.py LIBRARY kernels.ptx"""
import ctypes
import pathlib
import statistics
import sys
import time

import cupy
import cupyx
import numpy

COPY_SIZE, LAUNCHES = 256 << 20, 1000


def check(result):
    if result:
        sys.exit(f"the C loop failed with code {result}")


def compare(name, unit, figure, turns, steps, loop):
    def in_cupy():
        loop()
        cupy.cuda.runtime.deviceSynchronize()

    sides, pairs = (lambda: check(getattr(peer, name)(steps)), in_cupy), []
    for turn in range(turns + 1):
        pair = [0, 0]
        for side in (turn % 2, 1 - turn % 2):
            start = time.perf_counter()
            sides[side]()
            pair[side] = figure((time.perf_counter() - start) / steps)
        pairs.append(pair)
    c, mine = map(statistics.median, zip(*pairs[1:]))
    low, ratio, high = statistics.quantiles(b / a for a, b in pairs[1:])
    print(f"  {name:13} C {c:7.1f}  CuPy {mine:7.1f} {unit:4}  ratio {ratio:.3f} ({low:.3f} to {high:.3f})")


def launch(*calls):
    for _ in range(LAUNCHES // len(calls)):
        for kernel, values in calls:
            kernel((1,), (1,), values)


device = cupy.empty(COPY_SIZE, cupy.uint8)
host = cupyx.empty_pinned(COPY_SIZE, numpy.uint8)
host.reshape(-1, 256)[:] = numpy.arange(256, dtype=numpy.uint8) * 31
module = cupy.RawModule(path=sys.argv[2])
empty = module.get_function("empty"), ()
four = module.get_function("four"), (*(cupy.empty(1, cupy.float32) for _ in range(3)), numpy.int32(1))
peer = ctypes.CDLL(sys.argv[1])
check(peer.set_up(pathlib.Path(sys.argv[2]).read_bytes()))

print("CuPy", cupy.__version__)
for name, calls in {"launch_empty": [empty], "launch_four": [four], "launch_both": [empty, four]}.items():
    compare(name, "ns", lambda seconds: 1e9 * seconds, 101, LAUNCHES, lambda: launch(*calls))
for name, copy in {"to_device": lambda: device.set(host), "to_host": lambda: device.get(out=host)}.items():
    compare(name, "GB/s", lambda seconds: COPY_SIZE / 1e9 / seconds, 31, 1, copy)
