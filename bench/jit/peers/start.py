"""The start of ../start.go, in CuPy. Usage: start.py one-by-one|together SOURCE COUNT

"together" joins the kernels into one module by hand, which needs a name for each.
"""
import pathlib
import sys

import cupy
import numpy

how, file, count = sys.argv[1:]
template = pathlib.Path(file).read_text()
sources = [template.replace("NUMBER", str(number)) for number in range(1, int(count) + 1)]
x, total = cupy.asarray(numpy.ones(256, numpy.float32)), cupy.asarray(numpy.zeros(1, numpy.float32))
if how == "together":
    module = cupy.RawModule(code="".join(source.replace("kernel", f"kernel{i}") for i, source in enumerate(sources)))
    kernels = [module.get_function(f"kernel{i}") for i in range(len(sources))]
else:
    kernels = [cupy.RawKernel(source, "kernel") for source in sources]
for kernel in kernels:
    kernel((1,), (256,), (x, total))
print(int(total.get()[0]), flush=True)
