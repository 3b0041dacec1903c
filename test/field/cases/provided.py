"""A built program gets its CUDA on a machine that has none: through --for-file, or through package provide."""

import os
import subprocess
from pathlib import Path

from judge import Passes
from machine import HOME, TARGET, cached

MODULE = Path(__file__).resolve().parents[3]
NO_SITE = "-ldflags=-X=github.com/cudaenv/cudaenv/internal/install/origin.Site="


def _program(m, name, release, source):
    """A program in the home directory that links a release's cudart, and has no rpath."""
    toolkit = cached(f"conda-{release}") / TARGET
    m.at(f"{HOME}/{name}").parent.mkdir(exist_ok=True)
    subprocess.run(["gcc", "-w", "-xc", "-", f"-L{toolkit}/lib", "-lcudart", "-o", m.at(f"{HOME}/{name}")],
                   input=source, text=True, check=True)


def ship_nothing_and_install_what_it_needs(m):
    m.mirror()
    m.cudnn("/opt/build/lib", "/opt/build/include", 12)
    m.library(f"{HOME}/libplugin.so",
              "long cudnnGetCudartVersion(); long version(void) { return cudnnGetCudartVersion(); }",
              m.at("/opt/build/lib/libcudnn.so.9"), cached("conda-12.4") / TARGET / "lib/libcudart.so.12")
    m.remove("/opt/build")
    return Passes('''load='import ctypes; print(ctypes.CDLL("./libplugin.so").version())'
        said=$(cuda-env exec --install --for-file libplugin.so -- python3 -c "$load")
        [ "$said" = 12000 ] || no "it does not run, or not with cuDNN for CUDA 12"
        find ~/.local -name nvcc -o -name cicc | grep . && no "a compiler was installed for a built program"
        CUDA_ENV_MIRROR=file:///opt/none cuda-env exec --install --for-file libplugin.so -- python3 -c "$load" 2>said
        [ ! -s said ] || no "a second run is not quiet: $(cat said)"''')


def ship_past_a_toolkit_that_is_too_old_or_too_new(m):
    m.mirror()
    m.default_on_path("13.0")
    m.write(f"{HOME}/.cuda-version", "13.0\nrequire: nvcc\n")
    _program(m, "old", "12.4", "int main(int count) { return count > 1 && cudaGetLastError(); }")
    _program(m, "new", "12.9", "int main(int count) { return count > 1 && cudaLibraryUnload(0); }")  # Since CUDA 12.8.
    return Passes('''says 1 'run: cuda-env install --for-file old' info --for-file old
        says 2 'built for CUDA 12' info --for-file old --cuda 13; says 2 absent info --for-file absent
        says 0 12.4.1 install 12.4 --for-file old; cuda-env exec --for-file old -- ./old || no "12.4 does not run it"
        says 1 cudaLibraryUnload info --for-file new
        cuda-env exec --install --for-file new -- ./new || no "a toolkit that lacks a symbol counts"
        says 0 'nothing to install' install --for-file /bin/true; cuda-env exec --install --for-file /bin/true true''')


def ship_a_program_that_provides_its_own_toolkit(m):
    m.mirror()
    m.driver("/usr/lib/x86_64-linux-gnu")  # For CUDA 12.9.
    m.env["CUDA_HOME"] = "/usr/local/cuda-11.2"
    subprocess.run(["go", "build", NO_SITE, "-o", m.at(f"{HOME}/jit"), "./examples/provide"],
                   cwd=MODULE, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return Passes('''echo n | ./jit -compile-only 2>said && no "it goes on without consent"
        grep -q 'CUDA 12.9.1 (.* MB)' said && grep -q licence said || no "no size or licence: $(cat said)"
        find ~/.local -name '*.so*' 2>/dev/null | grep . && no "it downloaded without consent"
        echo y | ./jit -compile-only >out 2>said && grep -q compiled out || no "no kernel: $(cat out said)"
        grep -q 'CUDA 12.9 at' out || no "not the driver's release: $(cat out)"; grep -q 100% said || no "no progress"
        CUDA_ENV_MIRROR=file:///opt/none ./jit -compile-only 2>said || no "a second run needs the site"
        [ ! -s said ] || no "a second run prints: $(cat said)"''')


def ship_with_its_own_libraries_or_pythons_first(m):
    m.mirror()
    m.wheels(m.active_venv(), "12.4", complete=False)
    _program(m, "dist/app", "12.9", "int main(int count) { return count > 1 && cudaLibraryUnload(0); }")
    m.libraries(f"{HOME}/dist/lib", "12.9", ["cudart"])
    m.stand_in("/opt/build", "libcublas.so.12", "int cublasCreate_v2(void **handle) { return 0; }")
    m.library(f"{HOME}/libplugin.so", "int plugin;",
              m.at("/opt/build/libcublas.so.12"), cached("conda-12.4") / TARGET / "lib/libcudart.so.12")
    m.remove("/opt/build")
    return Passes('''cuda-env exec --for-file dist -- dist/app || no "an older toolkit hides the directory's own cudart"
        cuda-env exec --install --for-file libplugin.so -- ldd libplugin.so >said
        grep -q 'libcublas.so.12 => .*/toolkits/' said || no "the plug-in does not get cuBLAS: $(cat said)"
        grep -q 'libcudart.so.12 => .*/site-packages/' said || no "the toolkit hides the wheels' cudart: $(cat said)"''')
