"""The exports and flags must reach other tools, and hold while other tools change the environment.

The comments name public bug reports of each kind.
"""

import shutil
from pathlib import Path

from judge import Passes
from machine import HOME, TARGET, NotFetched

ENV = f"{HOME}/envs/ml"
VENV = "python3 -m venv --without-pip ~/venv && . ~/venv/bin/activate"


def _cmake_project(m):
    """Stages CMake and a project. Returns a shell function that builds it, and checks its CUDART_VERSION."""
    cmake = shutil.which("cmake")
    if not cmake:
        raise NotFetched("cmake")
    m.link("/usr/local/bin/cmake", cmake)
    m.write(f"{HOME}/p/CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.18)\nproject(p CXX CUDA)\n"
            'set(CMAKE_CUDA_FLAGS "-O1")\nadd_executable(v v.cu)\n')
    m.write(f"{HOME}/p/v.cu", '#include <stdio.h>\nint main() { printf("%d", CUDART_VERSION); }\n')
    return '''cmake_builds() {
        { cmake --fresh -S p -B b "${@:2}" && cmake --build b; } >log 2>&1
        [ "$(b/v)" = "$1" ] || no "CMake does not build with $1: $(tail -n 3 log)"
    }
    '''


def _new_glibc(m, function):
    """Declares a function that newer releases of glibc have, and that CUDA declares differently."""
    header = "/usr/include/x86_64-linux-gnu/bits/mathcalls.h"
    m.write(header, Path(header).read_text() + f"__MATHCALL ({function},, (_Mdouble_ __x));\n")


def _tensorflow(m, prefix, cuda):
    m.link(f"{prefix}/bin/python", "/usr/bin/python3")
    m.activate(prefix)
    site = f"{prefix}/lib/python3.11/site-packages"
    m.package(site, "tensorflow", "2.15.0")
    m.write(f"{site}/tensorflow/python/platform/build_info.py",
            f"build_info = collections.OrderedDict([('cuda_version', '{cuda}'), ('is_cuda_build', True)])\n")
    m.env["XLA_FLAGS"] = "--xla_dump_to=/tmp/mine"
    return Passes('''exports --for-python; exports --for-python
        [[ $XLA_FLAGS =~ ^--xla_gpu_cuda_data_dir=([^ ]+)\\ --xla_dump_to=/tmp/mine$ ]] || no "XLA_FLAGS=$XLA_FLAGS"
        [ -f "${BASH_REMATCH[1]}/nvvm/libdevice/libdevice.10.bc" ] || no "XLA cannot find libdevice"
        exports --unset; [ "$XLA_FLAGS" = --xla_dump_to=/tmp/mine ] || no "--unset leaves $XLA_FLAGS"''')


def _condas_linker(m, libraries):
    sysroot = f"{ENV}/x86_64-conda-linux-gnu/sysroot"  # With one, the linker does not read /etc/ld.so.conf.
    m.mkdir(sysroot)
    m.mkdir(f"{ENV}/conda-meta")
    m.write(f"{ENV}/compiler_compat/ld", f'#!/bin/sh\nexec /usr/bin/ld --sysroot={sysroot} "$@"\n', 0o755)
    m.activate(ENV)
    return Passes(f'''echo 'int cudaFree(void *), cuInit(int); int g(void) {{ return cudaFree(0) + cuInit(0); }}' >g.c
        echo 'int g(void); int main(void) {{ g(); }}' >m.c
        gcc -shared -fPIC g.c -L{libraries} -L{libraries}/stubs -lcudart -lcuda -o libg.so || no "the case is at fault"
        links() {{ gcc -B "$CONDA_PREFIX/compiler_compat" ${{LDFLAGS-}} m.c libg.so 2>log; }}
        links; grep -q "libcudart.so.*, needed by" log || no "the case is at fault: $(head -n 1 log)"
        exports; links || no "conda's linker does not find what a library needs: $(grep -m1 libcu log)"
        readelf -d a.out | grep PATH && no "the program has an rpath"; true''')


def keep_one_toolkit_across_deactivate(m):
    m.installer("/opt/a", "12.4")
    m.installer("/opt/b", "13.0")
    return Passes(f'''start=$PATH; exports --root /opt/a; {VENV}; exports --root /opt/b; deactivate
        nvcc_is 13.0; builds_with 13.0
        exports --unset; [ "$PATH" = "$start" ] || no "PATH was $start and is $PATH"''')


def keep_pytorchs_libraries_beside_condas_base(m):
    m.installer("/opt/cuda", "12.9")
    m.mkdir("/opt/conda/conda-meta")
    m.link("/opt/conda/bin/python3", "/usr/bin/python3")
    m.activate("/opt/conda")
    site = m.venv(f"{HOME}/venv")
    m.on_path(f"{HOME}/venv/bin")
    m.wheels(site, "12.4", complete=False)
    m.torch(site, "12.4")
    m.env["CUDA_HOME"] = "/opt/cuda"
    return Passes('''exports; [[ ${LD_LIBRARY_PATH-} != */opt/cuda/lib64* ]] || no "the toolkit hides the wheels"''')


def reach_cmake_beside_the_distributions_nvcc(m):  # colmap/glomap 200
    m.debian()
    m.default_on_path("13.0")
    return Passes(_cmake_project(m) + "exports; nvcc_is 13.0; cmake_builds 13000")


def reach_cmake_by_flags_with_a_new_glibc(m):
    m.default("12.9")
    _new_glibc(m, "cospi")
    return Passes(_cmake_project(m) + "cmake_builds 12090 $(cuda-env flags cmake) -DCMAKE_CUDA_FLAGS=-g")


def reach_nvcc_with_a_new_glibc(m):
    m.wheels(m.active_venv(), "13.0")
    _new_glibc(m, "rsqrt")
    return Passes('''nvcc=$(cuda-env which nvcc); $nvcc -c k.cu 2>/dev/null && no "the case is at fault"
        $nvcc $(cuda-env flags cflags) -c k.cu || no "the flags do not help"
        cuda-env exec -- nvcc -c k.cu || no "the exports do not help"
        cuda-env exec -q --view=never -- nvcc -c k.cu || no "the exports do not help without a view"''')


def reach_the_drivers_bare_name_on_wsl(m):  # microsoft/WSL 8587
    m.default_on_path("12.4")
    m.stand_in("/usr/lib/wsl/lib", "libcuda.so.1", "int cuInit(int flags) { return 0; }")
    for copy in ("libcuda.so", "libcuda.so.1.1"):  # Copies, not links, so ldconfig records only the soname.
        shutil.copy(m.at("/usr/lib/wsl/lib/libcuda.so.1"), m.at(f"/usr/lib/wsl/lib/{copy}"))
    m.write("/etc/ld.so.conf.d/ld.wsl.conf", "/usr/lib/wsl/lib\n")
    return Passes('''starts() { python3 -c "import ctypes; exit(ctypes.CDLL('$1').cuInit(0))" 2>/dev/null; }
        starts libcuda.so.1 && ! starts libcuda.so || no "the case is at fault"
        (exports; starts libcuda.so) || no "libcuda.so does not load"
        export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs; exports; starts libcuda.so || no "the stub loads"''')


def reach_libdevice_from_tensorflow(m):  # conda-forge/tensorflow-feedstock 369
    m.conda(ENV, "12.4")
    return _tensorflow(m, ENV, "12.0")


def reach_libdevice_among_condas_libraries(m):
    """conda's old cudatoolkit package has no directory nvvm."""
    m.installer("/opt/source", "12.4")
    m.libraries(f"{ENV}/lib", "12.4")
    m.place([m.at("/opt/source/nvvm/libdevice/libdevice.10.bc")], f"{ENV}/lib")
    m.remove("/opt/source")
    m.write(f"{ENV}/conda-meta/cudatoolkit-12.4.0-h0_0.json", "{}")
    return _tensorflow(m, ENV, "12.0")


def reach_libnvvm_from_numba(m):
    """Numba wants a versioned name below CUDA_HOME, and the real wheel has only libnvvm.so."""
    site = m.active_venv()
    m.wheels(site, "12.9")
    lib = m.at(f"{site}/nvidia/cuda_nvcc/nvvm/lib64")
    library = (lib / "libnvvm.so").resolve().rename(lib.parent / "library")
    for link in list(lib.iterdir()):
        link.unlink()
    library.rename(lib / "libnvvm.so")
    return Passes('''exports; python3 -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1]).nvvmVersion' \\
        "$CUDA_HOME"/nvvm/lib64/libnvvm.so.[0-9] || no "Numba cannot load libnvvm"
        [ -f "$CUDA_HOME/nvvm/libdevice/libdevice.10.bc" ] || no "Numba cannot find libdevice"''')


def reach_cudart_from_condas_linker(m):  # abetlen/llama-cpp-python 1752
    m.default_on_path("12.4")
    return _condas_linker(m, f"/usr/local/cuda/{TARGET}/lib")


def reach_the_distributions_cudart_from_condas_linker(m):
    m.debian()
    return _condas_linker(m, "/usr/lib/x86_64-linux-gnu")


def reach_clang_with_the_gpus(m):
    m.default("12.4")
    return Passes('''flags=$(cuda-env flags clang --gpu 8.6+PTX,90a 2>said)
        grep -q curand-dev said || no "no word of cuRAND's headers"
        touch curand_mtgp32_kernel.h; clang++-19 $flags -I. -c k.cu -### 2>said || no "$(cat said)"
        for target in sm_86 compute_86 sm_90a; do grep -q "profile=$target," said || no "no code for $target"; done''')
