"""What a user would do with a framework: a product and a convolution of random data on the GPU, checked on the CPU.

Usage: workload.py torch|jax|cupy. It shares no code with doctor's own check, whose verdict it judges.
"""

import os
import sys

import numpy

random = numpy.random.default_rng(0)
MATRIX = random.random((128, 128), dtype="float32")
IMAGES = random.random((4, 16, 32, 32), dtype="float32")
WEIGHTS = random.random((16, 16, 3, 3), dtype="float32")
FIRST_CONVOLVED = (IMAGES[0, :, :3, :3] * WEIGHTS[0]).sum()


def close(result: float, right: float) -> None:
    assert abs(float(result) / float(right) - 1) < 0.01, (result, right)


if sys.argv[1] == "torch":
    import torch

    matrix, images, weights = (torch.from_numpy(array).cuda() for array in (MATRIX, IMAGES, WEIGHTS))
    close(torch.nn.functional.conv2d(images, weights)[0, 0, 0, 0], FIRST_CONVOLVED)
elif sys.argv[1] == "jax":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    matrix, images, weights = (jax.device_put(array, jax.devices("gpu")[0]) for array in (MATRIX, IMAGES, WEIGHTS))
    close(numpy.asarray(jax.lax.conv(images, weights, (1, 1), "VALID"))[0, 0, 0, 0], FIRST_CONVOLVED)
else:
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    import cupy

    matrix = cupy.asarray(MATRIX)
    row = MATRIX[0]
    close(cupy.convolve(matrix[0], matrix[0, :5], "valid")[0], numpy.convolve(row, row[:5], "valid")[0])
close((matrix @ matrix)[0, 0], (MATRIX @ MATRIX)[0, 0])
