"""Add-ons, -dev twins, more places, and the advice for what is missing."""

from judge import Found, Passes
from machine import HOME, MULTIARCH, TARGET

ENV = f"{HOME}/envs/ml"


def library_cudnn_of_another_major(m):
    m.default_on_path("13.0")
    m.cudnn(MULTIARCH, "/usr/include", 12)
    return Passes('says 1 "libcudnn|cuDNN 9" info --require nvcc,cudnn')


def library_cudnn_picks_the_toolkit(m):
    m.default("13.0")
    m.installer("/usr/local/cuda-12.9", "12.9")
    m.cudnn(MULTIARCH, "/usr/include", 12)
    m.args = ["--require", "cudnn"]
    return Found("12.9")


def library_cudnn_that_fits_comes_second(m):
    m.default_on_path("12.9")
    site = m.active_venv()
    m.cudnn(f"{site}/nvidia/cudnn/lib", f"{site}/nvidia/cudnn/include", 13, bare=False)
    m.package(site, "nvidia-cudnn-cu13", "9.10.2.21")
    m.cudnn(MULTIARCH, "/usr/include", 12)
    return Passes('''says 0 x86_64-linux-gnu/libcudnn which cudnn; says 0 ^/usr/include/cudnn.h which cudnn.h
        exports --require cudnn-dev; gcc dnn.c -lcudnn -o dnn && [ "$(./dnn)" = 12000 ] || no "the wrong cuDNN"''')


def library_cudnn_tarball_by_its_variable(m):
    m.default_on_path("12.9")
    m.cudnn("/opt/dnn/lib", "/opt/dnn/include", 12)
    m.cudnn(MULTIARCH, "/usr/include", 12)
    m.env["CUDNN_ROOT"] = "/opt/dnn"
    return Passes('''says 0 ^/opt/dnn/lib which cudnn; says 0 '"version": "9.10.2"' info --json --require cudnn
        cuda-env paths lib | grep dnn && no "an add-on that is not required is on the path"
        exports --require cudnn-dev; gcc dnn.c -lcudnn -o dnn && ldd dnn | grep -q /opt/dnn || no "the wrong cuDNN"''')


def library_cudnn_without_its_header(m):  # As in NVIDIA's runtime images.
    m.default_on_path("12.9")
    m.cudnn(MULTIARCH, "/opt/elsewhere", 12, bare=False)
    return Passes('says 0 "warning.*cudnn" info --require nvcc,cudnn; says 1 "cudnn.*dev" info --require cudnn-dev')


def library_cudnn_of_unknown_major(m):
    m.default_on_path("12.9")
    m.stand_in(MULTIARCH, "libcudnn.so.9", "int cudnnGetVersion;")
    return Passes('says 0 "warning.*cudnn" info --require cudnn')


def library_nccl_by_its_text(m):
    m.default("13.0")
    m.installer("/usr/local/cuda-12.4", "12.4")
    m.nccl("/opt/nccl/build/lib", "/opt/nccl/build/include", "12.4")
    m.env["NCCL_HOME"] = "/opt/nccl/build"
    m.args = ["--require", "nccl-dev"]
    return Found("12.4")


def library_nccl_in_the_hpc_sdk(m):
    base = "/opt/nvidia/hpc_sdk/Linux_x86_64/25.7"
    m.installer(f"{base}/cuda/12.9", "12.9")
    m.mkdir(f"{base}/math_libs/12.9/include")
    m.nccl(f"{base}/comm_libs/12.9/nccl/lib", f"{base}/comm_libs/12.9/nccl/include", "12.9")
    return Passes("says 0 comm_libs which nccl --require nccl")


def library_wheels_of_pytorch(m):
    m.default_on_path("13.0")
    site = m.active_venv()
    m.wheels(site, "13.0", complete=False)
    m.cudnn(f"{site}/nvidia/cudnn/lib", f"{site}/nvidia/cudnn/include", 13, bare=False)
    m.nccl(f"{site}/nvidia/nccl/lib", f"{site}/nvidia/nccl/include", "13.0", bare=False)
    m.stand_in(f"{site}/nvidia/cusparselt/lib", "libcusparseLt.so.0", "int cusparseLtInit;")
    m.stand_in(f"{site}/nvidia/nvshmem/lib", "libnvshmem_host.so.3", "int nvshmem_init;")
    for name in ("cudnn", "nccl", "cusparselt", "nvshmem"):
        m.package(site, f"nvidia-{name}-cu13", "1.0")
    return Passes('''says 0 /usr/local/cuda-13.0 info --require nvcc,cudnn,nccl
        for name in cudnn nccl cusparseLt nvshmem_host; do says 0 "site-packages.*lib$name" which $name; done''')


def library_tensorrt_and_cutensor_from_apt(m):
    m.default_on_path("12.9")
    m.stand_in(MULTIARCH, "libnvinfer.so.10", "int createInferBuilder;")
    m.stand_in(f"{MULTIARCH}/libcutensor/12", "libcutensor.so.2", "int cutensorCreate;")
    m.stand_in(f"{MULTIARCH}/libcutensor/13", "libcutensor.so.2", "int cutensorCreate;")
    return Passes("says 0 libnvinfer.so which nvinfer --require tensorrt; says 0 libcutensor/12 which cutensor --require cutensor")


def library_nvml_comes_from_the_driver(m):
    m.default("12.9")
    m.driver(MULTIARCH)
    m.stand_in(MULTIARCH, "libnvidia-ml.so.1", "int nvmlInit_v2;")
    m.stand_in(f"/usr/local/cuda-12.9/{TARGET}/lib/stubs", "libnvidia-ml.so", "int nvmlInit_v2;")
    return Passes(f"for name in nvml nvidia-ml; do says 0 '^(/usr)?{MULTIARCH[4:]}/libnvidia-ml' which $name; done")


def library_npp_and_the_static_runtime(m):
    m.default("12.9")
    for name in ("nppc", "nppial", "npps"):
        m.stand_in(f"/usr/local/cuda-12.9/{TARGET}/lib", f"lib{name}.so.12", "int npp;")
    return Passes("says 0 libnppial which nppial --require npp; says 0 libcudart_static.a which cudart_static")


def library_missing_here_but_present_elsewhere(m):
    m.default_on_path("12.9")
    m.installer("/usr/local/cuda-12.4", "12.4")
    m.stand_in(f"/usr/local/cuda-12.4/{TARGET}/lib", "libcufft.so.11", "int cufftPlan1d;")
    return Passes("says 1 cuda-12.4.*libcufft which cufft; says 1 'libcufft-12-9|cuda-env install 12.9' which cufft")


def place_one_directory_for_each_wheel(m):  # As Bazel has them.
    m.wheels("/opt/all", "12.9")
    parts = [part.name for part in m.at("/opt/all/nvidia").iterdir()]
    for part in parts:
        m.place([m.at(f"/opt/all/nvidia/{part}")], f"/opt/runfiles/pypi_nvidia_{part}_cu12/site-packages/nvidia")
    m.remove("/opt/all")
    m.env["PYTHONPATH"] = ":".join(f"/opt/runfiles/pypi_nvidia_{part}_cu12/site-packages" for part in parts)
    return Found("12.9", nvcc=False)


def place_behind_pyenvs_shim(m):
    for python, version in (("3.11.9", "12.4"), ("3.12.4", "12.9")):
        prefix = f"{HOME}/.pyenv/versions/{python}"
        m.link(f"{prefix}/bin/python3", "/usr/bin/python3")
        m.wheels(f"{prefix}/lib/python{python[:4]}/site-packages", version)
    shim = f'#!/usr/bin/env bash\nset -e\nprogram="${{0##*/}}"\nexport PYENV_ROOT="{HOME}/.pyenv"\nexec "{HOME}/.pyenv/libexec/pyenv" exec "$program" "$@"\n'
    for name in ("python", "python3"):
        m.write(f"{HOME}/.pyenv/shims/{name}", shim, 0o755)
    m.write(f"{HOME}/.pyenv/version", "3.11.9\n")
    m.on_path(f"{HOME}/.pyenv/shims")
    return Found("12.4", nvcc=False)


def place_inactive_conda_environment_comes_last(m):
    m.installer("/opt/cuda", "12.4")
    m.conda("/opt/envs/gpu", "13.0")
    m.write(f"{HOME}/.conda/environments.txt", "/opt/envs/deleted\r\n/opt/envs/gpu\r\n")
    return Found("12.4", quiet=True)


def place_cross_build_without_the_target(m):
    m.default("12.9")
    return Passes("GOARCH=arm64 says 1 'arm64|sbsa|aarch64' flags cgo")


def place_cross_build_with_the_target(m):
    m.default("12.9")
    target = "/usr/local/cuda-12.9/targets/sbsa-linux"
    m.place([m.at(f"/usr/local/cuda-12.9/{TARGET}/include")], target)
    library = m.at(f"/usr/local/cuda-12.9/{TARGET}/lib/libcudart.so").read_bytes()
    m.mkdir(f"{target}/lib")
    m.at(f"{target}/lib/libcudart.so.12").write_bytes(library[:18] + b"\xb7\x00" + library[20:])  # EM_AARCH64.
    m.link(f"{target}/lib/libcudart.so", "libcudart.so.12")
    return Passes(f'''GOARCH=arm64 says 0 sbsa-linux/lib flags cgo; grep x86_64 said && no "x86-64 in a cross build"
        says 0 sbsa-linux/lib flags ldflags --root {target}''')


def advice_uses_the_manager_that_is_there(m):
    m.conda(ENV, "12.4")
    m.activate(ENV)
    m.write("/usr/local/bin/micromamba", "#!/bin/sh\n", 0o755)
    return Passes('''says 1 'micromamba install.*libcufft' info --require cufft; grep -q 'cuda-version=12.4' said || no "the version is not kept"
        grep cuda-toolkit said && no "not the smallest package"; true''')


def advice_for_a_uv_environment(m):
    m.wheels(m.active_venv(), "12.9", complete=False)
    m.write(f"{HOME}/project/.venv/pyvenv.cfg", "home = /usr/bin\nuv = 0.8.0\n")
    m.write("/usr/local/bin/uv", "#!/bin/sh\n", 0o755)
    return Passes("says 0 'uv pip install.*nvidia-cuda-cccl-cu12.*12.9' info")


def advice_on_arch(m):
    m.installer("/opt/cuda", "13.0")
    m.write("/etc/os-release", 'NAME="Arch Linux"\nID=arch\n')
    return Passes('says 1 cudnn info --require cudnn; grep -w apt said && no "Arch has no apt"; true')


def advice_on_a_bare_machine(m):
    return Passes('says 1 "cuda-env install 12.4" info --cuda 12.4; [ "$(wc -l <said)" -le 10 ] || no "the message is long"')


def a_version_in_the_name_of_an_add_on(m):
    m.default_on_path("12.9")
    m.cudnn("/usr/lib/x86_64-linux-gnu", "/usr/include", 12)
    m.cudnn("/opt/new/lib", "/opt/new/include", 12)
    m.write("/opt/new/include/cudnn_version.h", "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 14\n#define CUDNN_PATCHLEVEL 0\n")
    m.env["CUDNN_PATH"] = "/opt/new"
    return Passes('''says 0 /opt/new which cudnn; says 0 /usr/lib which cudnn=9.10; says 1 'version 9.3' flags ldflags cudnn=9.3
        [[ $(cuda-env flags ldflags cudnn=9.10) != */opt/new* ]] || no "9.14 is linked for 9.10"''')
