"""Doctor runs a program or a framework. Its verdict must be true, and its fix must work. Comments name public reports."""

import os
import subprocess

from judge import Passes
from machine import HOME, TARGET, cached

HELPERS = r'''
of_check() { cuda-env doctor --json "${@:3}" 2>/dev/null | json "next(c['$1'] for c in j['checks'] if c['id'] == '$2')"; } # FIELD ID FLAG...
cured() { # cured COMMAND...: it fails, and works after the fix that doctor prints for it.
  "$@" >/dev/null 2>&1 && no "the case is at fault: $1 works"
  fix=$(of_check fix program --no-gpu -- "$@") && [ -n "$fix" ] || no "doctor has no fix for $1"
  eval "$fix" >/dev/null 2>&1
  "$@" || no "$1 still fails after: $fix"
}
is_ok() { [ "$(of_check status program --no-gpu -- "$@")" = ok ] || no "doctor objects: $(of_check summary program --no-gpu -- "$@")"; }
'''


def _script(text):
    return Passes(HELPERS + text)


def _library(m, path, source, *flags):
    """A small library that needs the libraries among flags."""
    m.at(path).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", "-xc", "-", "-xnone", "-Wl,--no-as-needed", *flags, "-o", m.at(path)],
                   input=source, text=True, check=True)


def _importable_torch(m, site, version, need, source="int torch;"):
    """A PyTorch whose import loads one library, which needs a file of site-packages."""
    m.torch(site, version)
    _library(m, f"{site}/torch/lib/libtorch_cuda.so", source, "-Wl,-soname,libtorch_cuda.so",
             m.at(f"{site}/{need}"), f"-Wl,-rpath,$ORIGIN/../../{os.path.dirname(need)}")
    m.write(f"{site}/torch/__init__.py", "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libtorch_cuda.so')\n")


def _pathfinder(m):
    """conda-forge's cuda-pathfinder in the active environment. Returns a command that loads NVRTC with it."""
    m.place([next(cached("conda-pathfinder").glob("**/cuda/pathfinder")).parent], m.active_venv())
    return """python -c 'import cuda.pathfinder as p; p.load_nvidia_dynamic_lib("nvrtc")'"""


def program_real_package_and_a_copy_on_the_machine(m):
    m.libraries("/opt/cuda-12.9/lib64", "12.9")
    load = _pathfinder(m)
    return _script(f'doctor_names libnvrtc -- {load} 2>/dev/null; cured {load}; is_ok {load}; [[ $fix != *install* ]] || no "$fix"')


def program_real_package_and_no_copy(m):
    m.mirror()
    load = _pathfinder(m)
    return _script(f'cured {load}')


def program_that_no_package_manager_owns(m):
    m.mirror()
    m.default_on_path("13.0")
    m.cudnn("/opt/build/lib", "/opt/build/include", 12)
    m.mkdir("/opt/my app")
    subprocess.run(["gcc", "-xc", "-", "-xnone", "-Wl,--no-as-needed", m.at("/opt/build/lib/libcudnn.so.9"),
                    cached("conda-12.4") / TARGET / "lib/libcudart.so.12", "-o", m.at("/opt/my app/app")],
                   input="long cudnnGetCudartVersion(); int main(void) { return cudnnGetCudartVersion() != 12000; }", text=True, check=True)
    m.remove("/opt/build")
    return _script('''fix=$(of_check fix program --no-gpu -- "/opt/my app/app"); [[ $fix == *"# or: cuda-env exec --install --for-file"* ]] || no "$fix"
        (CUDA_ENV_HOME=~/other; export CUDA_ENV_HOME; eval "${fix#*# or: }") >/dev/null 2>&1 || no "the second fix fails: $fix"
        cured "/opt/my app/app"''')


def program_needs_a_newer_release_than_the_default(m):
    m.installer("/usr/local/cuda-12.4", "12.4")
    m.link("/usr/local/cuda", "/usr/local/cuda-12.4")
    m.libraries("/opt/cuda-12.9/lib64", "12.9", ["cudart"])
    return _script('''echo 'int cudaLibraryUnload(void *); int main(void) { cudaLibraryUnload(0); }' >new.c
        gcc new.c /opt/cuda-12.9/lib64/libcudart.so.12 -o new; cured ./new''')


def program_whose_library_in_the_store_is_truncated(m):
    m.mirror()
    m.installer("/opt/build", "12.4")
    return _script('''gcc app.c -I/opt/build/include -L/opt/build/lib64 -lcudart -o app; cuda-env install --for-file app; exports --for-file app
        cuda-env doctor --no-gpu --for-file app >report || no "a toolkit of libraries alone fails: $(head -n 1 report)"
        header=$CUDA_HOME/include/cuda.h library=$(realpath "$CUDA_HOME/lib64/libcudart.so.12")
        chmod u+w "$header" "$library"; echo '// mine' >>"$header"; truncate -s 100000 "$library"
        cured ./app; [ "$(tail -n 1 "$header")" = '// mine' ] || no "an edit is lost by: $fix"''')


def program_extension_needs_more_than_pytorchs_wheels(m):
    m.mirror()
    site = m.active_venv()
    m.wheels(site, "12.4", complete=False)
    _importable_torch(m, site, "12.4", "nvidia/cuda_runtime/lib/libcudart.so.12")
    m.cudnn("/opt/build/lib", "/opt/build/include", 12)
    _library(m, f"{site}/server/_C.so", "int ops;", m.at("/opt/build/lib/libcudnn.so.9"), m.at(f"{site}/nvidia/cuda_runtime/lib/libcudart.so.12"))
    m.remove("/opt/build")
    m.write(f"{site}/server/__init__.py", "import ctypes, torch\nctypes.CDLL(__path__[0] + '/_C.so')\n")
    return _script('''cured python -c "import server"
        python -c 'import server; print(open("/proc/self/maps").read())' | grep -q site-packages/nvidia/cuda_runtime || no "PyTorch lost its own cudart"''')


def program_opens_a_bare_name_that_wheels_lack(m):
    m.wheels(m.active_venv(), "12.9")
    return _script("""cured python -c 'import ctypes; ctypes.CDLL("libcudart.so")'""")


def program_a_build_that_finds_no_nvcc(m):
    m.default("12.9")
    return _script("cured sh -c 'nvcc -Wno-deprecated-gpu-targets -c k.cu'")


def program_ends_with_doctor_and_leaves_nothing(m):
    return _script('''mkdir tmp; TMPDIR=~/tmp cuda-env doctor --no-gpu --json -- sh -c 'echo $$ >pid; exec sleep 600' >report &
        until [ -s pid ]; do sleep 0.1; done; kill $!; wait $!
        kill -0 "$(cat pid)" 2>/dev/null && no "the command lives on"
        grep -q 'signal: terminated' report || no "no report"; [ -z "$(ls tmp)" ] || no "files are left: $(ls tmp)"''')


def python_imports_nothing_from_the_working_directory(m):
    site = m.active_venv()
    m.wheels(site, "12.9", complete=False)
    _importable_torch(m, site, "12.9", "nvidia/cuda_runtime/lib/libcudart.so.12")
    m.write(f"{HOME}/torch.py", "raise SystemExit('the wrong torch')\n")
    return _script('''cuda-env doctor --no-gpu >report || no "a framework that works needs no toolkit: $(head -n 1 report)"
        [ "$(PYTHONPATH=. of_check status python --no-gpu)" = ok ] && [ "$(of_check status python --no-gpu --no-run)" = skipped ]''')


def python_extensions_need_more_headers(m):
    m.default_on_path("12.4")
    m.torch(m.active_venv(), "12.4")
    return _script("doctor_names 'does not find cublas_v2.h, cusparse.h' --timeout 4m")


def proof_nccl_was_overwritten_says_doctor(m):  # rwth-i6/returnn 1802
    site = m.active_venv()
    m.wheels(site, "12.9")
    m.stand_in(f"{site}/nvidia/nccl/lib", "libnccl.so.2", "int ncclGetVersion;")  # NCCL's symbols have no versions.
    _importable_torch(m, site, "12.9", "nvidia/nccl/lib/libnccl.so.2", source="int ncclMemFree(); void *use = ncclMemFree;")
    m.package(site, "nvidia-nccl-cu12", "2.27.3")
    m.package(site, "nvidia-nccl-cu11", "2.14.3")  # Installed later, over the same file.
    return _script("doctor_names 'libnccl.so.2 lacks ncclMemFree.*--force-reinstall --no-deps nvidia-nccl-cu12==2.27.3'")


def proof_extension_of_another_major_says_doctor(m):  # vllm-project/vllm 31018
    site = m.active_venv()
    m.wheels(site, "13.0", complete=False)
    _importable_torch(m, site, "13.0", "nvidia/cu13/lib/libcudart.so.13")
    m.libraries(f"{site}/nvidia/cuda_runtime/lib", "12.9", ["cudart"])
    m.package(site, "nvidia-cuda-runtime-cu12", "12.9.79")
    _library(m, f"{site}/server/_C.so", "int ops;", m.at(f"{site}/torch/lib/libtorch_cuda.so"),
             m.at(f"{site}/nvidia/cuda_runtime/lib/libcudart.so.12"))
    m.write(f"{site}/server/__init__.py", "import ctypes, torch\nctypes.CDLL(__path__[0] + '/_C.so')\n")
    return _script('cured python -c "import server"')


def proof_silent_fallback_to_the_cpu(m):
    m.default_on_path("13.0")
    m.installer("/opt/cuda-12.9", "12.9")
    return _script('''printf '#include <dlfcn.h>\\n#include <stdio.h>\\nint main(void) { puts(dlopen("libnvrtc.so.12", 2) ? "GPU" : "CPU"); }\\n' >s.c
        gcc s.c -o s && [ "$(./s)" = CPU ] || no "the case is at fault"
        doctor_names libnvrtc.so.12 -- ./s; eval "$(of_check fix program --no-gpu -- ./s)"; [ "$(./s)" = GPU ] || no "the fix does not work"''')


def proof_a_working_program_is_ok(m):
    """It brings its own run-time library, and tries a newer name first. It needs no toolkit."""
    m.libraries("/opt/app/lib", "12.9", ["cudart"])
    return _script('''printf '#include <dlfcn.h>\\nint main(void) { return !dlopen("libcudart.so.13", 2) && !dlopen("libcudart.so.12", 2); }\\n' >s.c
        gcc s.c -Wl,-rpath,/opt/app/lib -o s && ./s || no "the case is at fault"
        cuda-env doctor --no-gpu -- ./s >report || no "doctor fails a machine where the program works"; is_ok ./s''')


def proof_a_fix_keeps_pytorchs_major(m):  # mit-han-lab/Block-Sparse-Attention 15
    m.default_on_path("12.4")
    m.mirror()
    site = m.active_venv()
    m.wheels(site, "12.9", complete=False)
    m.torch(site, "12.9")
    return _script('''fix=$(of_check fix toolkit-gpu --for-python --gpu 12.0 --driver 13.0)
        eval "$fix" >/dev/null 2>&1 && nvcc -arch=sm_120 -c k.cu || no "the fix does not work: $fix"
        nvcc --version | grep -q "release 12" || no "PyTorch refuses the nvcc of: $fix"''')
