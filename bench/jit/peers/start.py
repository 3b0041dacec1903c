"""The start of ../start.go, in CuPy. Usage: start.py SOURCE COUNT"""
import pathlib
import sys

import cupy
import numpy

source = pathlib.Path(sys.argv[1]).read_text()
x, total = cupy.asarray(numpy.ones(256, numpy.float32)), cupy.asarray(numpy.zeros(1, numpy.float32))
for number in range(1, int(sys.argv[2]) + 1):
    cupy.RawKernel(source.replace("NUMBER", str(number)), "kernel")((1,), (256,), (x, total))
print(int(total.get()[0]), flush=True)
