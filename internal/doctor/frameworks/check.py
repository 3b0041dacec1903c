"""Imports a framework and, with "gpu", checks a matrix product and a convolution on the GPU.

Usage: check.py MODULE [gpu]

All inputs are ones, so each result is a small whole number that every precision holds exactly.
"""

import importlib
import os
import sys

SIDE = 64  # Of the matrices. Each element of their product is SIDE.
CHANNELS, IMAGE, FILTER = 8, 16, 3
CONVOLVED = CHANNELS * FILTER * FILTER


def expect(operation: str, result: float, right: float) -> None:
    if float(result) != right:
        sys.exit(f"error: the {operation} gave {float(result)} on the GPU, and not {right}")


def use_torch() -> None:
    import torch

    matrix = torch.ones(SIDE, SIDE, device="cuda")
    expect("matrix product", (matrix @ matrix)[-1, -1], SIDE)
    image = torch.ones(1, CHANNELS, IMAGE, IMAGE, device="cuda")
    weights = torch.ones(CHANNELS, CHANNELS, FILTER, FILTER, device="cuda")
    expect("convolution", torch.nn.functional.conv2d(image, weights)[0, -1, -1, -1], CONVOLVED)


def use_jax() -> None:
    import jax
    import numpy

    gpu = jax.devices("gpu")[0]  # Without this, JAX would fall back to the CPU.
    shapes = [(SIDE, SIDE), (1, CHANNELS, IMAGE, IMAGE), (CHANNELS, CHANNELS, FILTER, FILTER)]
    inputs = [jax.device_put(numpy.ones(shape, "float32"), gpu) for shape in shapes]
    both = jax.jit(lambda matrix, image, weights: (matrix @ matrix, jax.lax.conv(image, weights, (1, 1), "VALID")))
    product, convolved = both(*inputs)
    expect("matrix product", numpy.asarray(product)[-1, -1], SIDE)
    expect("convolution", numpy.asarray(convolved)[0, -1, -1, -1], CONVOLVED)


def use_cupy() -> None:
    import cupy
    import numpy

    matrix = cupy.asarray(numpy.ones((SIDE, SIDE), "float32"))
    expect("matrix product", (matrix @ matrix).get()[-1, -1], SIDE)
    signal, weights = (cupy.asarray(numpy.ones(length, "float32")) for length in (IMAGE, FILTER))
    expect("convolution", cupy.convolve(signal, weights, "valid").get()[-1], FILTER)


def use_tensorflow() -> None:
    import tensorflow as tf

    if not tf.config.list_physical_devices("GPU"):
        sys.exit("error: TensorFlow sees no GPU")
    tf.config.set_soft_device_placement(False)  # Otherwise it would fall back to the CPU.
    with tf.device("/GPU:0"):
        matrix = tf.ones((SIDE, SIDE))
        expect("matrix product", tf.matmul(matrix, matrix).numpy()[-1, -1], SIDE)
        image = tf.ones((1, IMAGE, IMAGE, CHANNELS))
        weights = tf.ones((FILTER, FILTER, CHANNELS, CHANNELS))
        expect("convolution", tf.nn.conv2d(image, weights, 1, "VALID").numpy()[0, -1, -1, -1], CONVOLVED)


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
