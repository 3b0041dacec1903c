"""After the exports, a user's own build must work, with one toolkit."""

from judge import Passes
from machine import HOME, MULTIARCH, TARGET

ENV = f"{HOME}/envs/ml"


def _three_toolkits(m):
    m.default_on_path("13.0")
    for version in ("12.4", "12.9"):
        m.installer(f"/usr/local/cuda-{version}", version)


def build_with_rivals_in_every_form(m):
    m.default("12.9")
    m.installer("/opt/sdk", "12.4")
    m.env.update(CPPFLAGS="-isystem /usr/local/cuda/include -DMINE", CFLAGS="-I /usr/local/cuda-12.9/include/",
                 LDFLAGS="-Wl,--as-needed,-rpath,/usr/local/cuda/lib64 -Xlinker -rpath -Xlinker /usr/local/cuda/lib64 -L /usr/local/cuda/lib64")
    return Passes('''exports --root /opt/sdk; make app LDLIBS=-lcudart || no "no build"; runs_with 12.4 ./app
        [[ $LDFLAGS == *--as-needed* ]] || no "the user's own option is gone"''')


def build_warns_of_a_rival_in_a_general_directory(m):
    m.debian()
    m.installer("/opt/sdk", "12.9")
    m.env["LDFLAGS"] = f"-L{MULTIARCH}"
    return Passes('says 0 "warning.*LDFLAGS" env --root /opt/sdk; exports --root /opt/sdk; doctor_names LDFLAGS')


def build_fixed_link_line_on_cuda_12_wheels(m):
    m.default("13.0")
    m.wheels(m.active_venv(), "12.9")
    return Passes('''exports --cuda 12; gcc -I"$CUDA_HOME/include" app.c -L"$CUDA_HOME/lib64" -lcudart -lnvrtc -o app || no "no link"
        runs_with 12.9 ./app; says 0 'wheels|pip' info; cuda-env info 2>&1 | grep warning && no "our own exports get a warning"; true''')


def build_with_nvcc_from_wheels(m):
    m.wheels(m.active_venv(), "13.0")
    return Passes('exports; nvcc_is 13.0; nvcc_builds; builds_with 13.0')


def build_after_pip_adds_a_wheel(m):
    site = m.active_venv()
    m.wheels(site, "12.9")
    m.stand_in("/opt/wheel/curand/lib", "libcurand.so.10", "int curandGenerate;")
    m.mkdir(f"{site}/nvidia", 0o777)
    return Passes(f'''exports; cp -r /opt/wheel/curand {site}/nvidia; exports
        gcc app.c -L"$CUDA_HOME/lib64" -lcudart -lcurand || no "the new wheel is not in the view"''')


def build_after_the_view_was_deleted(m):
    m.wheels(m.active_venv(), "13.0")
    return Passes("exports; rm -rf ~/.local/share/cuda-env; exports; builds_with 13.0")


def build_on_wheels_with_a_read_only_home(m):
    m.wheels(m.active_venv("/opt/venv"), "13.0")
    return Passes('''export HOME=/opt; says 0 warning env; exports
        gcc $(cuda-env flags cflags) app.c $(cuda-env flags ldflags) -o app || no "no build"; runs_with 13.0 ./app''')


def build_under_exec_on_wheels(m):
    m.wheels(m.active_venv(f"{HOME}/my project/.venv"), "13.0")
    return Passes('''cuda-env exec -- sh -c 'gcc app.c -lcudart -o app && ./app' | grep -q ^13.0 || no "no program"''')


def build_with_pkg_config_on_conda(m):
    m.default("13.0")
    m.conda(ENV, "12.9")
    m.activate(ENV)
    return Passes('''exports; options=$(pkg-config --cflags --libs cudart-12.9) || no "pkg-config finds nothing"
        [[ $options == *-lcudart* ]] || no "$options"''')


def build_links_the_driver_on_conda(m):
    m.conda(ENV, "12.9")
    m.activate(ENV)
    return Passes('exports; gcc driver.c -lcuda || no "-lcuda does not link"; [[ ${LD_LIBRARY_PATH-} != *stubs* ]] || no "a stub can be loaded"')


def build_links_a_driver_that_has_no_bare_name(m):  # As a container runtime mounts it.
    m.default("12.9")
    m.driver(MULTIARCH)
    return Passes('exports; gcc driver.c -lcuda || no "-lcuda does not link"; ./a.out || no "the real driver is not loaded"')


def build_runs_with_a_driver_that_the_loader_misses(m):  # As on GKE.
    m.default("12.9")
    m.driver("/usr/local/nvidia/lib64")
    return Passes('exports; gcc driver.c -lcuda || no "-lcuda does not link"; ./a.out || no "the driver is not loaded"')


def build_keeps_the_users_host_compiler(m):
    m.default("12.9")
    m.env.update(CUDAHOSTCXX="/usr/bin/g++", NVCC_CCBIN="/usr/bin/g++")
    m.write("/usr/local/bin/gcc-15", '#!/bin/sh\necho 15\n', 0o755)
    m.link("/usr/local/bin/gcc", "gcc-15")
    return Passes('exports; [ "$CUDAHOSTCXX $NVCC_CCBIN" = "/usr/bin/g++ /usr/bin/g++" ] || no "$(env | grep g++)"')


def build_for_assumed_gpus(m):
    _three_toolkits(m)
    return Passes('''exports --gpu sm_86,9.0; [[ $CUDAARCHS == *86*90* && $TORCH_CUDA_ARCH_LIST == *8.6*9.0* ]] || no "$(env | grep ARCH)"
        exports --unset; exports --for-gpu --gpu 6.1; nvcc_is 12.9
        exports --unset; exports --for-gpu --driver 12.4 --gpu 8.6; nvcc --version | grep -q 'release 12' || no "too new for the driver"
        exports --cuda cu124; nvcc_is 12.4''')


def build_for_the_nearest_minor(m):
    _three_toolkits(m)
    m.torch(m.active_venv(), "12.8")
    return Passes("exports --for-python; nvcc_is 12.9")


def build_for_jax(m):
    _three_toolkits(m)
    m.write(f"{m.active_venv()}/jax_cuda12_plugin/__init__.py", "\n")
    return Passes('''says 0 jax env; exports --for-python; nvcc --version | grep -q 'release 12' || no "not CUDA 12"''')


def build_for_cupy_in_conda(m):
    _three_toolkits(m)
    m.mkdir(f"{ENV}/conda-meta")
    m.write(f"{ENV}/lib/python3.12/site-packages/cupy/.data/_wheel.json", '{"cuda": "12.x", "packaging": "pip"}')
    m.activate(ENV)
    return Passes('''exports --for-python; nvcc --version | grep -q 'release 12' || no "not CUDA 12"''')


def build_beside_a_cpu_pytorch(m):
    m.default("12.9")
    m.write(f"{m.active_venv()}/torch/version.py", "__version__ = '2.6.0+cpu'\ncuda: Optional[str] = None\n")
    return Passes('cuda-env 2>&1 >/dev/null | grep . && no "a warning"; says 1 python info --for-python')


def build_with_cudnn_from_apt_beside_debians_toolkit(m):
    m.debian()
    m.default_on_path("12.9")
    m.cudnn(MULTIARCH, "/usr/include", 12)
    return Passes('''exports --require nvcc,cudnn-dev; builds_with 12.9; gcc dnn.c -lcudnn -o dnn && ./dnn || no "no program with cuDNN"''')


def build_with_condas_cudnn_and_the_systems_toolkit(m):
    m.default_on_path("12.9")
    m.mkdir(f"{ENV}/conda-meta")
    m.cudnn(f"{ENV}/lib", f"{ENV}/include", 12)
    m.write(f"{ENV}/include/iconv.h", "#error conda's\n")
    m.activate(ENV)
    return Passes('''exports --require nvcc,cudnn-dev; gcc dnn.c -lcudnn -o dnn && ./dnn || no "no program with cuDNN"
        echo '#include <iconv.h>' | gcc -xc -c - || no "an unrelated build takes conda's iconv.h"''')


def build_with_flags_for_a_cudnn_wheel(m):
    m.default_on_path("12.9")
    site = m.active_venv()
    m.cudnn(f"{site}/nvidia/cudnn/lib", f"{site}/nvidia/cudnn/include", 12, bare=False)
    return Passes('''gcc $(cuda-env flags cflags --require cudnn-dev) dnn.c $(cuda-env flags ldflags cudnn) -o dnn && ./dnn || no "no program"''')


def doctor_library_hides_pytorchs_own(m):  # pytorch/pytorch 111469
    m.default_on_path("12.4")
    m.stand_in(f"/usr/local/cuda-12.4/{TARGET}/lib", "libnvJitLink.so.12", "int __nvJitLinkAddData_12_4;")
    site = m.active_venv()
    m.wheels(site, "12.9", complete=False)
    m.stand_in(f"{site}/nvidia/nvjitlink/lib", "libnvJitLink.so.12", "int __nvJitLinkAddData_12_9;")
    m.package(site, "nvidia-nvjitlink-cu12", "12.9.86")
    m.torch(site, "12.9")
    m.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64"
    return Passes("doctor_names LD_LIBRARY_PATH")
