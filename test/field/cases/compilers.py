"""An nvcc that only looks whole, exact releases, and hardware that is newer than our tables."""

from judge import Passes
from machine import HOME, TARGET


def _pytorchs_environment(m, version, lacking):
    """conda-forge's PyTorch and CuPy bring nvcc and cicc, but not all that nvcc needs."""
    m.default(version)
    prefix = f"{HOME}/envs/ml"
    m.conda(prefix, version)
    m.remove(f"{prefix}/{TARGET}/{lacking}")
    m.activate(prefix)


def proof_an_nvcc_that_cannot_reach_cicc(m):
    _pytorchs_environment(m, "12.9", "nvvm")
    return Passes('nvcc k.cu 2>/dev/null && no "the case is at fault"; exports --require nvcc; nvcc_builds')


def proof_an_nvcc_without_its_header_loses_unasked(m):
    _pytorchs_environment(m, "12.4", "include/fatbinary_section.h")
    return Passes('nvcc k.cu 2>/dev/null && no "the case is at fault"; exports; nvcc_builds')


def lock_an_exact_pin(m):
    m.mirror()
    return Passes('''cuda-env install 12.4.1 --require nvcc; echo 12.4.0 >.cuda-version
        cuda-env info && no "12.4.1 is given for 12.4.0"; echo 12.4.1 >.cuda-version; cuda-env info''')


def newer_hardware_is_no_error(m):
    m.default("13.0")
    return Passes('''for driver in 620.70.06 625.10.02 700.05; do
            cuda-env info --for-gpu --gpu 15.0 --driver $driver || no "driver $driver is refused"
        done''')
