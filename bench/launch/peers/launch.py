"""The comparison of ../main.go, for CuPy. Usage: launch.py LIBRARY kernels.ptx"""
import ctypes
import functools
import pathlib
import statistics
import sys
import time
from collections.abc import Callable

import cupy
import cupyx
import numpy

COPY_SIZE, LAUNCHES, STEP_KERNELS, STEPS, THREADS = 256 << 20, 1000, 200, 5, 256
FIGURES = {"ns": lambda s: 1e9 * s, "µs": lambda s: 1e6 * s, "GB/s": lambda s: COPY_SIZE / 1e9 / s}


def check(result: int) -> None:
    if result:
        sys.exit(f"the C loop failed with code {result}")


def compare(name: str, unit: str, turns: int, steps: int, loop: Callable[[], object]) -> None:
    def in_cupy() -> None:
        loop()
        cupy.cuda.runtime.deviceSynchronize()

    sides, pairs = (lambda: check(getattr(peer, name)(steps)), in_cupy), []
    for turn in range(turns + 1):
        pair = [0, 0]
        for side in (turn % 2, 1 - turn % 2):
            start = time.perf_counter()
            sides[side]()
            pair[side] = FIGURES[unit]((time.perf_counter() - start) / steps)
        pairs.append(pair)
    c, mine = map(statistics.median, zip(*pairs[1:], strict=True))
    low, ratio, high = statistics.quantiles(b / a for a, b in pairs[1:])
    print(f"  {name:13} C {c:7.1f}  CuPy {mine:7.1f} {unit:4}  ratio {ratio:.3f} ({low:.3f} to {high:.3f})")


def launch(*calls: tuple[cupy.RawKernel, tuple[object, ...]]) -> None:
    for _ in range(LAUNCHES // len(calls)):
        for kernel, values in calls:
            kernel((1,), (1,), values)


def launch_each() -> None:
    for _ in range(STEP_KERNELS):
        count((1,), (THREADS,), (counts, result))


def with_temporaries() -> None:
    for _ in range(STEP_KERNELS):
        count((1,), (THREADS,), (counts, cupy.empty(THREADS, cupy.uint32)))


def run_steps(step: Callable[[], object]) -> None:
    for _ in range(STEPS):
        step()
        stream.synchronize()


device = cupy.empty(COPY_SIZE, cupy.uint8)
host = cupyx.empty_pinned(COPY_SIZE, numpy.uint8)
host.reshape(-1, 256)[:] = numpy.arange(256, dtype=numpy.uint8) * 31
module = cupy.RawModule(path=sys.argv[2])
empty = module.get_function("empty"), ()
four = module.get_function("four"), (*(cupy.empty(1, cupy.float32) for _ in range(3)), numpy.int32(1))
count, counts, result = module.get_function("count"), cupy.empty(THREADS, cupy.uint32), cupy.empty(THREADS, cupy.uint32)
peer = ctypes.CDLL(sys.argv[1])
check(peer.set_up(pathlib.Path(sys.argv[2]).read_bytes()))

print("CuPy", cupy.__version__)
for name, calls in {"launch_empty": [empty], "launch_four": [four], "launch_both": [empty, four]}.items():
    compare(name, "ns", 101, LAUNCHES, functools.partial(launch, *calls))
with cupy.cuda.Stream(non_blocking=True) as stream:
    stream.begin_capture()
    launch_each()
    graph = stream.end_capture()
    for name, step in {"step_launches": launch_each, "step_graph": graph.launch, "step_pool": with_temporaries}.items():
        compare(name, "µs", 51, STEPS, functools.partial(run_steps, step))
for name, copy in {"to_device": lambda: device.set(host), "to_host": lambda: device.get(out=host)}.items():
    compare(name, "GB/s", 31, 1, copy)
