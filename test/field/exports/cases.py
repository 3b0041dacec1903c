"""Machines on which another toolkit is the default. Each passes checks.sh what to choose and to expect."""

import inspect

from machine import HOME, MULTIARCH, TARGET

SDK = "/opt/vendor/gpu-sdk"
ENV = f"{HOME}/envs/gpu"
NVCC_ENV = f"{HOME}/envs/nvcc"  # `setup` installed conda-12.9-activated for this place.
VENV = f"{HOME}/app/.venv"


def _expect(m, *choices):
    """A choice is cuda-env's option, the version that it must give, and where its libraries lie."""
    case = inspect.stack()[1].function
    m.args = [case.split("_")[0], *(word for choice in choices for word in choice)]


def _installed(m, version):
    m.installer(f"/usr/local/cuda-{version}", version)
    return f"--cuda={version}", version, f"/usr/local/cuda-{version}/"


def _default_from_a_forum(m, version):
    m.default(version)
    m.on_path("/usr/local/cuda/bin")
    m.env["CUDA_HOME"] = "/usr/local/cuda"
    m.env["CPATH"] = "/usr/local/cuda/include"
    m.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64:"
    m.env["LIBRARY_PATH"] = "/usr/local/cuda/lib64:/usr/local/cuda/lib64/stubs"


def _debian(m):
    """The packages that are not fetched leave dead links. Nor is Debian's older gcc for nvcc here."""
    m.debian()
    for link in m.at("/usr/lib/x86_64-linux-gnu").glob("*.so"):
        if not link.exists():
            link.unlink()
    m.env["NVCC_PREPEND_FLAGS"] = "-ccbin /usr/bin/g++ -allow-unsupported-compiler"


def _wheels(m, version):
    m.wheels(m.venv(VENV), version)
    m.env["VIRTUAL_ENV"] = VENV
    m.on_path(f"{VENV}/bin")
    part = "cuda_runtime" if version.startswith("12") else "cu13"
    return f"--root={VENV}/lib/python3.11/site-packages/nvidia/{part}", version, VENV


def _conda_with_nvcc(m):
    """checks.sh has micromamba activate it, which runs the packages' own activation scripts."""
    m.conda(NVCC_ENV, "12.9-activated")
    m.env["ACTIVATE"] = NVCC_ENV
    return "--cuda=12.9", "12.9", NVCC_ENV


def _with_pkg_config(m, version):
    choice = _installed(m, version)
    root = f"/usr/local/cuda-{version}"
    m.write(f"{root}/pkgconfig/cudart-{version}.pc",
            f"Name: cudart\nDescription: CUDA\nVersion: {version}\nLibs: -L{root}/lib64 -lcudart\nCflags: -I{root}/include\n")
    return choice


DEBIAN = "--cuda=11.8", "11.8", "/usr/lib/x86_64-linux-gnu/"


def exports_over_forum_lines(m):
    _default_from_a_forum(m, "13.0")
    _expect(m, _installed(m, "12.4"), _installed(m, "12.9"))


def exports_over_debian_and_back(m):
    _debian(m)
    _expect(m, _installed(m, "12.4"), _installed(m, "12.9"), DEBIAN)


def exports_conda_over_same_soname(m):
    _default_from_a_forum(m, "12.9")
    m.conda(ENV, "12.4")
    _expect(m, (f"--root={ENV}", "12.4", ENV), ("--cuda=12.9", "12.9", "/usr/local/cuda-12.9/"))


def exports_conda_over_debian(m):
    _debian(m)
    m.conda(ENV, "13.0")
    _expect(m, (f"--root={ENV}", "13.0", ENV))


def exports_over_active_conda(m):
    m.conda(ENV, "12.9")
    m.activate(ENV)
    _expect(m, _installed(m, "12.4"))


def builds_installer(m):
    _default_from_a_forum(m, "12.9")
    _expect(m, _with_pkg_config(m, "12.4"))


def builds_conda(m):
    _default_from_a_forum(m, "13.0")
    _expect(m, _conda_with_nvcc(m))


def builds_installer_under_conda(m):
    _conda_with_nvcc(m)
    _expect(m, _with_pkg_config(m, "13.0"))


def builds_same_soname_under_conda(m):
    """conda's gcc 14 is also too new for this nvcc."""
    _conda_with_nvcc(m)
    _expect(m, _with_pkg_config(m, "12.4"))


def builds_wheels_cu12(m):
    _default_from_a_forum(m, "12.9")
    _expect(m, _wheels(m, "12.4"))


def builds_wheels_cu13(m):
    _default_from_a_forum(m, "12.9")
    _expect(m, _wheels(m, "13.0"))


def addon_in_another_toolkit(m):
    m.default_on_path("12.9")
    m.installer(SDK, "12.4")
    m.cudnn(f"{SDK}/{TARGET}/lib", f"{SDK}/{TARGET}/include", 12)
    m.env["LD_LIBRARY_PATH"] = f"{SDK}/lib64"
    _expect(m, ("--cuda=12.9", "12.9", "/usr/local/cuda-12.9/"))


def addon_in_a_general_directory(m):
    m.default("13.0")
    m.cudnn("/opt/local/lib", "/opt/local/include", 12, bare=False)
    m.stand_in("/opt/local/lib", "libstdc++.so.6", "int nothing;")
    m.write("/opt/local/include/stdio.h", "#error not the system's\n")
    m.env["CUDNN_PATH"] = "/opt/local"
    _expect(m, _wheels(m, "12.4"))


def addon_before_the_systems(m):
    """gcc searches the system's directories before one on LIBRARY_PATH that is called lib64."""
    m.default("12.9")
    m.cudnn(MULTIARCH, "/usr/include", 13)
    m.cudnn("/opt/cudnn/lib64", "/opt/cudnn/include", 12)
    m.env["CUDNN_PATH"] = "/opt/cudnn"
    _expect(m, ("--cuda=12.9", "12.9", "/usr/local/cuda-12.9/"))


def flags_installer(m):
    _default_from_a_forum(m, "12.9")
    _expect(m, _installed(m, "12.4"))


def flags_installer_beside_debian(m):
    _debian(m)
    _expect(m, _installed(m, "13.0"))


def flags_conda(m):
    _default_from_a_forum(m, "12.9")
    m.conda(ENV, "12.4")
    _expect(m, (f"--root={ENV}", "12.4", ENV))


def flags_debian(m):
    _debian(m)
    m.default("12.9")
    _expect(m, DEBIAN)


def flags_wheels_cu12(m):
    _default_from_a_forum(m, "12.9")
    _expect(m, _wheels(m, "12.4"))


def flags_wheels_cu13(m):
    _debian(m)
    m.default("13.0")
    _expect(m, _wheels(m, "13.0"))


def switch_known_only_to_path(m):
    m.default("13.0")
    m.installer(SDK, "12.4")
    m.on_path(f"{SDK}/bin")
    _expect(m)


def switch_known_only_to_the_loader(m):
    m.default("13.0")
    m.installer(SDK, "12.4")
    m.env["LD_LIBRARY_PATH"] = f"{SDK}/lib64"
    _expect(m)


def switch_known_only_to_the_loader_cache(m):
    m.installer("/usr/local/cuda-13.0", "13.0")
    m.installer(SDK, "12.4")
    m.in_loader_cache(f"{SDK}/lib64")
    _expect(m)


def switch_known_only_to_a_variable(m):
    m.default("13.0")
    m.installer(f"{HOME}/sdk", "12.4")
    m.env["CUDA_PATH"] = "~/sdk"
    _expect(m)


def switch_from_conda(m):
    m.default("13.0")
    m.conda(ENV, "12.4")
    m.activate(ENV)
    _expect(m)


def switch_from_wheels(m):
    m.default("13.0")
    _wheels(m, "12.4")
    _expect(m)


def nothing_installed(m):
    _expect(m)


def recipes_beside_a_default(m):
    m.default("13.0")
    _expect(m, _installed(m, "12.4"))
