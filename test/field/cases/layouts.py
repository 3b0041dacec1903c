"""Less common layouts, shims and damage."""

import os
import shutil

from judge import Found, Missing
from machine import CCCL, HOME, TARGET, cached

SDK = "/opt/vendor/gpu-sdk"
STORE = "/opt/nix/store"


def _files(version, directory):
    return list((cached(f"conda-{version}") / directory).iterdir())


def _rewrite(m, path, change):
    """Replaces a staged file, which is a hard link into the cache, by a changed copy."""
    content = change(m.at(path).read_bytes())
    m.remove(path)
    m.at(path).write_bytes(content)
    m.at(path).chmod(0o755)


def _real(m, directory, pattern):
    return [f"{directory}/{f.name}" for f in m.at(directory).glob(pattern) if not f.is_symlink()]


def _nix_outputs(m, version):
    names = ("cuda_nvcc", "cuda_cudart", "cuda_cccl", "cuda_nvrtc")
    out = {name: f"{STORE}/{letter * 32}-{name}-{version}.1" for letter, name in zip("wxyz", names, strict=True)}
    headers = _files(version, f"{TARGET}/include")
    m.compiler(out["cuda_nvcc"], version)
    m.place([h for h in headers if h.name == "crt"], out["cuda_nvcc"] + "/include")
    m.place([h for h in headers if h.name in CCCL], out["cuda_cccl"] + "/include")
    m.place([h for h in headers if h.name not in (*CCCL, "crt")], out["cuda_cudart"] + "/include")
    m.libraries(out["cuda_cudart"] + "/lib", version, ["cudart"])
    m.libraries(out["cuda_nvrtc"] + "/lib", version, ["nvrtc", "nvrtc-builtins"])
    includes = " ".join(f'"-I{out[name]}/include"' for name in names[:3])
    m.write(out["cuda_nvcc"] + "/bin/nvcc.profile", "TOP = $(_HERE_)/..\nNVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice\n"
            f"CICC_PATH = $(TOP)/nvvm/bin\nPATH += $(CICC_PATH):$(_HERE_):\nINCLUDES += {includes}\n")
    return out


def fedora(m):
    m.place(_files("12.9", "bin") + _files("12.9", "nvvm/bin"), "/usr/bin")
    m.place(_files("12.9", f"{TARGET}/include"), "/usr/include/cuda")
    m.place(_files("12.9", "nvvm/libdevice"), "/usr/share/cuda")
    m.libraries("/usr/lib64", "12.9")
    m.write("/usr/bin/nvcc.profile", "NVVMIR_LIBRARY_DIR = /usr/share/cuda\nCICC_PATH = /usr/bin\nPATH += /usr/bin:\n"
            'INCLUDES += "-I/usr/include/cuda"\n')
    return Found("12.9", quiet=True)


def fedora_13_without_compiler(m):
    m.place(_files("13.0", f"{TARGET}/include"), "/usr/include")
    m.libraries("/usr/lib64", "13.0")
    return Found("13.0", nvcc=False, quiet=True)


def arch(m):
    m.installer("/opt/cuda", "13.0")
    return Found("13.0", quiet=True)


def nix_split(m):
    _nix_outputs(m, "12.4")
    m.on_path(_nix_outputs(m, "12.9")["cuda_nvcc"] + "/bin")
    return Found("12.9", quiet=True)


def nix_merged(m):
    merged = f"{STORE}/{'m' * 32}-cuda-merged-12.9"
    for output in _nix_outputs(m, "12.9").values():
        for file in m.at(output).rglob("*"):
            if not file.is_dir():
                relative = file.relative_to(m.at(output))
                m.link(f"{merged}/{relative}", f"{output}/{relative}")
    m.on_path(f"{merged}/bin")
    return Found("12.9", quiet=True)


def module_with_second_stubs(m):
    m.default("13.0")
    m.installer(SDK, "12.4")
    m.place(_files("12.4", f"{TARGET}/lib/stubs"), f"{SDK}/stubs/lib64")
    m.link(f"{SDK}/stubs/lib64/libcuda.so.1", "libcuda.so")
    m.env.update(CUDA_HOME=SDK, CUDA_ROOT=SDK, CUDA_PATH=SDK, LD_LIBRARY_PATH=f"{SDK}/stubs/lib64")
    return Found("12.4", quiet=True)


def hpc_sdk_by_default_link(m):
    base = "/opt/nvidia/hpc_sdk/Linux_x86_64/25.7"
    for version in ("12.4", "12.9"):
        m.installer(f"{base}/cuda/{version}", version)
        m.mkdir(f"{base}/math_libs/{version}/include")
    for name in ("bin", "include", "lib64", "nvvm"):
        m.link(f"{base}/cuda/{name}", f"12.4/{name}")
    m.env["CUDA_HOME"] = f"{base}/cuda"
    return Found("12.4", quiet=True)


def wheels_of_the_user(m):
    m.wheels(f"{HOME}/.local/lib/python3.11/site-packages", "12.9")
    return Found("12.9", nvcc=False, quiet=True)


def wheels_of_the_system(m):
    m.wheels("/usr/local/lib/python3.11/dist-packages", "13.0")
    return Found("13.0", quiet=True)


def wheels_of_two_majors(m):
    site = m.venv(f"{HOME}/.venv")
    m.wheels(site, "12.9")
    m.wheels(site, "13.0", complete=False)
    m.on_path(f"{HOME}/.venv/bin")
    return Found("12.9", nvcc=False, quiet=True)


def wheels_inside_conda(m):
    m.default("13.0")
    m.mkdir(f"{HOME}/envs/ml/conda-meta")
    m.wheels(f"{HOME}/envs/ml/lib/python3.12/site-packages", "12.4")
    m.activate(f"{HOME}/envs/ml")
    return Found("12.4", nvcc=False)


def wheels_of_pytorch_alone(m):
    m.wheels(m.venv(f"{HOME}/.venv"), "13.0", complete=False)
    m.on_path(f"{HOME}/.venv/bin")
    return Found("13.0", nvcc=False, headers=("cuda.h",), warns="nvidia-cuda-cccl")


def conda_named_by_its_target(m):
    m.conda("/opt/conda", "12.9")
    m.env["CUDA_HOME"] = f"/opt/conda/{TARGET}"
    m.on_path(f"/opt/conda/{TARGET}/bin")
    return Found("12.9", warns="CUDA_HOME")


def debian_with_nvcc_linked_elsewhere(m):
    m.debian()
    m.installer(SDK, "12.9")
    m.remove("/usr/bin/nvcc")
    m.link("/usr/bin/nvcc", f"{SDK}/bin/nvcc")
    return Found("12.9")


def debian_beside_what_an_uninstall_left(m):
    m.debian()
    m.installer(SDK, "12.4")
    m.on_path(f"{SDK}/bin")
    m.mkdir(f"/usr/local/cuda-12.9/{TARGET}/lib")
    m.env["CUDA_HOME"] = "/usr/local/cuda-12.9"
    return Found("12.4", warns="CUDA_HOME")


def root_with_spaces_and_accents(m):
    m.default("13.0")
    m.installer("/opt/my tools/cudà 12", "12.9")
    m.remove("/opt/my tools/cudà 12/bin")
    m.env["CUDA_HOME"] = "'/opt/my tools/cudà 12/lib64/libcudart.so'"
    return Found("12.9", nvcc=False, warns="CUDA_HOME")


def wrapper_with_variables(m):
    m.default("13.0")
    m.installer(SDK, "12.4")
    script = '#!/bin/bash\nhere=$(dirname "$0")\nTOP="${GPU_SDK:-$here/../gpu-sdk}"\nexec "$TOP/bin/nvcc" "$@"\n'
    m.write("/opt/vendor/bin/nvcc", script, 0o755)
    m.on_path("/opt/vendor/bin")
    return Found("12.4")


def nvcc_is_not_a_program(m):
    m.installer(SDK, "12.4")
    m.on_path(f"{SDK}/bin")
    m.mkdir("/opt/a/nvcc")
    m.write("/opt/b/nvcc", "notes\n")
    m.write("/opt/c/nvcc", "", 0o755)
    m.link("/opt/d/nvcc", "nvcc")
    m.mkdir("/opt/e")
    os.mkfifo(m.at("/opt/e/nvcc"), 0o755)
    m.installer(f"{HOME}/here", "13.0")
    for directory in ("/opt/a", "/opt/b", "/opt/c", "/opt/d", "/opt/e", "here/bin", ""):
        m.on_path(directory)
    return Found("12.4", quiet=True)


def all_programs_linked_into_usr_local(m):
    m.installer(SDK, "12.9")
    for file in m.at(f"{SDK}/bin").iterdir():
        m.link(f"/usr/local/bin/{file.name}", f"{SDK}/bin/{file.name}")
    return Found("12.9", quiet=True)


def half_installed_owns_the_link(m):
    m.installer("/usr/local/cuda-12.9", "12.9")
    m.default("13.0")
    m.remove("/usr/local/cuda-13.0/nvvm", f"/usr/local/cuda-13.0/{TARGET}/include/crt")
    m.on_path("/usr/local/cuda/bin")
    return Found("12.9")


def names_that_lie(m):
    m.installer("/usr/local/cuda-13.1", "12.4")
    m.write("/usr/local/cuda-13.1/version.json", '{"cuda": {"version": "13.1.0"}}\n')
    m.installer("/usr/local/cuda-11.8", "12.9")
    m.link("/usr/local/cuda", "/usr/local/cuda")
    return Found("12.9", quiet=True)


def loader_path_is_hostile(m):
    m.installer("/usr/local/cuda-12.9", "12.9")
    for name in ("cut", "arm", "zero"):
        m.libraries(f"/opt/{name}", "13.0", ["cudart"])
    _rewrite(m, *_real(m, "/opt/cut", "libcudart*"), lambda b: b[:100_000])
    _rewrite(m, *_real(m, "/opt/arm", "libcudart*"), lambda b: b[:18] + b"\xb7\x00" + b[20:])
    _rewrite(m, *_real(m, "/opt/zero", "libcudart*"), lambda b: b"")
    m.mkdir("/opt/pipe")
    for name in ("libcudart.so", "libcudart.so.12", "libcuda.so.1"):
        os.mkfifo(m.at(f"/opt/pipe/{name}"))
    m.env["LD_LIBRARY_PATH"] = "/opt/cut:/opt/arm:/opt/zero:/opt/pipe"
    return Found("12.9", quiet=True)


def truncated_library_in_the_working_directory(m):
    m.installer("/usr/local/cuda-12.9", "12.9")
    m.libraries(HOME, "13.0", ["cudart"])
    _rewrite(m, *_real(m, HOME, "libcudart*"), lambda b: b[:100_000])
    m.env["LD_LIBRARY_PATH"] = "/opt/nothing:"  # The empty entry is the working directory.
    return Found("12.9", quiet=True)


def headers_are_a_fifo_a_device_and_huge(m):
    m.installer("/opt/cuda", "12.4")
    for name in ("fifo", "device", "huge"):
        m.mkdir(f"/opt/{name}/include")
    os.mkfifo(m.at("/opt/fifo/include/cuda.h"))
    m.link("/opt/device/include/cuda.h", "/dev/zero")
    with m.at("/opt/huge/include/cuda.h").open("wb") as file:
        file.truncate(1 << 36)
    m.env.update(CUDA_HOME="/opt/fifo", CUDA_PATH="/opt/device", CUDA_ROOT="/opt/huge")
    return Found("12.4", warns="CUDA_ROOT")


def stub_copied_over_nvrtc(m):
    m.default("12.9")
    (nvrtc,) = _real(m, f"/usr/local/cuda-12.9/{TARGET}/lib", "libnvrtc.so.*")
    m.remove(nvrtc)
    shutil.copy(cached("conda-12.9") / TARGET / "lib/stubs/libnvrtc.so", m.at(nvrtc))
    m.installer("/opt/cuda", "12.4")
    m.args = ["--require", "nvrtc"]
    return Found("12.4")


def component_not_installed(m):
    m.default("12.9")
    m.args = ["--require", "cublas"]
    return Missing(mentions=("cublas", "12.9"))
