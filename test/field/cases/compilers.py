"""An nvcc that only looks whole, a lock in a snapshot, and hardware that is newer than our tables."""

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


def lock_is_in_a_snapshot(m):
    m.default_on_path("12.4")
    m.mirror()
    return Passes('''cuda-env pin 12.4 --require nvcc; cuda-env lock || no "no lock"
        USER=nvcc cuda-env snapshot >locked.txt
        grep -q '^| cuda_nvcc 12.4.131 ' locked.txt || no "the lock was changed to hide the user's name"
        [ "$(cuda-env info --replay locked.txt 2>&1)" = "$(cuda-env info 2>&1)" ] || no "the replay ignores the lock"
        sed -i '4i <<<<<<< secret-branch' cuda-env.lock; cuda-env snapshot >damaged.txt
        grep -q secret damaged.txt && no "the branch is in the snapshot"
        [[ $(cuda-env info --replay damaged.txt 2>&1) == *cuda-env.lock:4:* ]] || no "the replay has another line number"''')


def newer_hardware_is_no_error(m):
    m.default("13.0")
    return Passes('''for driver in 620.70.06 625.10.02 700.05; do
            cuda-env info --for-gpu --gpu 15.0 --driver $driver || no "driver $driver is refused"
        done''')
