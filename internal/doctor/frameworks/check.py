"""Imports a framework and, with "gpu", checks a matrix product and a convolution on the GPU against the CPU.

Usage: check.py MODULE [gpu]

The inputs are small whole numbers, so every precision gives nearly exact results. They are random, because
a broken cuDNN can mix the elements up, and equal ones would hide that.
"""

import importlib
import os
import sys
from typing import Any

# The matrix, a batch of images, and filters. The last two have the channels second, as PyTorch does.
SHAPES = [(64, 64), (4, 16, 32, 32), (16, 16, 3, 3)]
LARGEST = 3


def expect(operation: str, result: Any, right: Any) -> None:
    error = float(abs(result - right).max())
    if not error < 0.5:  # This also catches a NaN.
        sys.exit(f"error: the {operation} on the GPU is wrong, by up to {error}")


def inputs() -> list:
    import numpy

    random = numpy.random.RandomState(0)
    return [random.randint(0, LARGEST + 1, shape).astype("float32") for shape in SHAPES]


def convolve(images: Any, filters: Any) -> Any:
    import numpy

    windows = numpy.lib.stride_tricks.sliding_window_view(images, filters.shape[2:], axis=(2, 3))
    return numpy.einsum("nchwij,fcij->nfhw", windows, filters)


def use_torch() -> None:
    import torch  # It does not need NumPy, so it is its own reference.

    torch.manual_seed(0)
    matrix, images, filters = (torch.randint(0, LARGEST + 1, shape).float() for shape in SHAPES)
    expect("matrix product", (matrix.cuda() @ matrix.cuda()).cpu(), matrix @ matrix)
    conv2d = torch.nn.functional.conv2d
    expect("convolution", conv2d(images.cuda(), filters.cuda()).cpu(), conv2d(images, filters))


def use_jax() -> None:
    import jax

    gpu = jax.devices("gpu")[0]  # Without this, JAX would fall back to the CPU.
    matrix, images, filters = inputs()
    both = jax.jit(lambda a, b, c: (a @ a, jax.lax.conv(b, c, (1, 1), "VALID")))
    product, convolved = jax.device_get(both(*jax.device_put([matrix, images, filters], gpu)))
    expect("matrix product", product, matrix @ matrix)
    expect("convolution", convolved, convolve(images, filters))


def use_cupy() -> None:
    import cupy
    import numpy

    matrix = inputs()[0]
    on_gpu = cupy.asarray(matrix)
    expect("matrix product", (on_gpu @ on_gpu).get(), matrix @ matrix)
    convolved = cupy.convolve(on_gpu[0], on_gpu[1, :3], "valid").get()
    expect("convolution", convolved, numpy.convolve(matrix[0], matrix[1, :3], "valid"))


def use_tensorflow() -> None:
    import tensorflow as tf

    if not tf.config.list_physical_devices("GPU"):
        sys.exit("error: TensorFlow sees no GPU")
    tf.config.set_soft_device_placement(False)  # Otherwise it would fall back to the CPU.
    matrix, images, filters = inputs()
    with tf.device("/GPU:0"):
        expect("matrix product", tf.matmul(matrix, matrix).numpy(), matrix @ matrix)
        convolved = tf.nn.conv2d(images, filters.transpose(2, 3, 1, 0), 1, "VALID", data_format="NCHW")
        expect("convolution", convolved.numpy(), convolve(images, filters))


def main() -> None:
    # By default JAX and TensorFlow take most of the GPU's memory. CuPy's cache would hide a broken NVRTC.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    os.environ["CUPY_CACHE_DIR"] = os.path.abspath("cupy-cache")
    module = sys.argv[1]
    importlib.import_module(module)
    if "gpu" in sys.argv[2:]:
        {"torch": use_torch, "jax": use_jax, "cupy": use_cupy, "tensorflow": use_tensorflow}[module]()


main()
