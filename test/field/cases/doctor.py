"""Machines on which nvcc cannot build. Doctor must name the cause, and the fix that it prints must work."""

import os
from pathlib import Path

from judge import Passes
from machine import HOME, TARGET, USER, Machine, cached

HELPERS = r'''
# finds ID PATTERN [FLAG...]: that check reports a problem that matches. Sets $fix, and $other to its alternative.
finds() {
  cuda-env doctor --no-gpu --timeout 4m --json "${@:3}" >report.json
  python3 -c 'import json, sys
c = next(c for c in json.load(open("report.json"))["checks"] if c["id"] == sys.argv[1])
print(c["fix"], c["status"], c["summary"], *c["evidence"], sep="\n")' "$1" >finding
  fix=$(head -n 1 finding) other=${fix#*# or: }
  [ -n "$fix" ] && tail -n +2 finding | grep -qE -- "$2" || no "$1 does not say $2: $(cat finding)"
}
healthy() {
  cuda-env doctor --no-gpu --timeout 4m "$@" >report.txt &&
    grep -q '^ok  *build' report.txt && ! grep -qE '^(warning|failure)' report.txt ||
    no "doctor objects: $(grep -v '^ok' report.txt)"
}
fixes() { finds "$@"; eval "$fix" || no "the fix fails: $fix"; healthy "${@:3}"; }
'''


def _script(text: str) -> Passes:
    return Passes(HELPERS + text)


def _in_home(m: Machine, version: str) -> str:
    """A toolkit whose directories the user owns, so that a fix can change it without sudo."""
    root = f"{HOME}/cuda"
    m.installer(root, version)
    m.on_path(f"{root}/bin")
    for directory, _, _ in os.walk(m.at(root)):
        os.chown(directory, USER, USER)
    return root


def _profile_wants_lib64(m: Machine, root: str) -> None:
    """NVIDIA's profile says lib64. The staged one comes from conda-forge, which changes that to lib."""
    profile = f"{root}/bin/nvcc.profile"
    m.write(profile, m.at(profile).read_text().replace("$(_TARGET_DIR_)/lib", "$(_TARGET_DIR_)/lib64"))


def _extension_headers(m: Machine, include: str) -> None:
    """Stand-ins for the headers that PyTorch's extensions include."""
    for name in ("cublas_v2.h", "cusparse.h", "cusolver_common.h"):
        m.write(f"{include}/{name}", "\n")


def nvcc_from_wheels(m: Machine) -> Passes:
    site = m.active_venv()
    m.wheels(site, "13.0")
    _profile_wants_lib64(m, f"{site}/nvidia/cu13")
    m.torch(site, "13.0")
    _extension_headers(m, f"{site}/nvidia/cu13/include")
    return _script(f"healthy --require nvcc; PATH=$PATH:{site}/nvidia/cu13/bin; fixes build 'wants the libraries in lib64'")


def lone_link(m: Machine) -> Passes:
    m.default("12.9")
    m.link("/usr/bin/nvcc", "/usr/local/cuda/bin/nvcc")
    return _script("fixes build '/usr/bin/nvcc is a lone link'")


def cudacxx_names_a_lone_link(m: Machine) -> Passes:
    m.default_on_path("12.9")
    m.link("/opt/bin/nvcc", "/usr/local/cuda/bin/nvcc")
    m.env["CUDACXX"] = "/opt/bin/nvcc"
    return _script("fixes build '/opt/bin/nvcc is a lone link.*CUDACXX'")


def bad_tmpdir(m: Machine) -> Passes:
    m.default_on_path("12.4")
    return _script("""TMPDIR=/usr finds build 'cannot write to TMPDIR=/usr'; TMPDIR= finds build 'set but empty'
        export TMPDIR=/opt/scratch/job-1; fixes build 'TMPDIR=/opt/scratch/job-1: no such'""")


def lib_without_lib64(m: Machine) -> Passes:
    root = _in_home(m, "12.4")
    for name in ("include", "lib"):  # As NVIDIA's archives unpack.
        m.remove(f"{root}/{name}", f"{root}/lib64")
        m.at(f"{root}/{TARGET}/{name}").rename(m.at(f"{root}/{name}"))
    m.remove(f"{root}/targets")
    _profile_wants_lib64(m, root)
    return _script("fixes build 'wants the libraries in lib64'")


def new_glibc(m: Machine) -> Passes:
    m.default_on_path("12.9")
    header = "/usr/include/x86_64-linux-gnu/bits/mathcalls.h"
    added = "".join(f"__MATHCALL ({name},, (_Mdouble_ __x));\n" for name in ("cospi", "sinpi", "rsqrt"))  # As in glibc 2.42.
    m.write(header, Path(header).read_text() + added)
    return _script("fixes build 'glibc is too new'")


def nvvm_of_another_release(m: Machine) -> Passes:
    m.default_on_path("12.4")
    m.remove("/usr/local/cuda-12.4/nvvm")
    m.place([cached("conda-12.9") / "nvvm"], "/usr/local/cuda-12.4")
    return _script("finds build 'another CUDA release than ptxas'; [[ $fix == *--reinstall*cuda-nvvm-12-4* ]] || no \"$fix\"")


def missing_files(m: Machine) -> Passes:
    root = _in_home(m, "12.9")
    return _script(f'''cd {root}/{TARGET}; top=$PWD; cd
        without() {{ mv "$1" "$1.off"; finds "${{@:2}}"; mv "$1.off" "$1"; }}
        without $top/lib/libcudart_static.a build 'library is missing: cudart_static'
        without $top/include/nv/target build 'CCCL header nv/target'
        without {root}/bin/fatbinary build 'cannot run fatbinary' ''')


def other_headers_in_nvcc_flags(m: Machine) -> Passes:
    m.default_on_path("12.9")
    m.installer("/opt/old", "12.4")
    m.env["NVCC_PREPEND_FLAGS"] = "-lineinfo -I/opt/old/include"
    return _script("finds variables NVCC_PREPEND_FLAGS; fixes build 'CUDA 12.4'")


def other_runtime_on_the_link_line(m: Machine) -> Passes:
    m.default_on_path("12.9")
    m.installer("/opt/old", "12.4")
    m.env["NVCC_APPEND_FLAGS"] = "-L/opt/old/lib64"
    return _script("fixes build 'libcudart_static.a belongs to CUDA 12.4'")


def other_toolkit_in_a_general_directory(m: Machine) -> Passes:
    m.debian()
    m.installer("/opt/sdk", "12.9")
    m.env["LDFLAGS"] = "-O1 -L/usr/lib/x86_64-linux-gnu -s"
    return _script("""exports --root /opt/sdk; fixes variables LDFLAGS
        [[ $LDFLAGS == *-O1*-s ]] || no "the user's own options are gone: $LDFLAGS" """)


def unknown_cause(m: Machine) -> Passes:
    m.default_on_path("12.4")
    m.write("/usr/include/limits.h", "#error something unheard of\n")
    return _script("""finds build 'something unheard of' --require nvcc; grep -qx failure finding || no 'nvcc is required'
        finds build 'cannot build'; grep -qx warning finding || no 'NVRTC still works'
        eval "$fix" 2>&1 | grep -q 'something unheard of' || no "the fix shows nothing: $fix" """)


def environment_against_profile(m: Machine) -> Passes:
    m.default("13.0")
    m.conda(f"{HOME}/envs/ml", "12.4")
    m.activate(f"{HOME}/envs/ml")
    m.env["CUDA_HOME"] = "/usr/local/cuda"
    return _script("""finds variables 'CUDA 12.4'
        (eval "$fix"; nvcc_is 12.4; healthy) && (eval "$other"; nvcc_is 13.0; healthy)""")


def pytorch_of_another_major(m: Machine) -> Passes:
    m.default_on_path("13.0")
    m.installer("/usr/local/cuda-12.4", "12.4")
    site = m.active_venv()
    m.wheels(site, "12.4", complete=False)
    m.torch(site, "12.4")
    _extension_headers(m, f"/usr/local/cuda-12.4/{TARGET}/include")
    return _script("fixes python 'PyTorch 2.6.0.cu124 was built for CUDA 12.4'; nvcc_is 12.4")
