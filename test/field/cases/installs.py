"""install, uninstall and pin, against the local mirror."""

from judge import Passes
from machine import HOME


def install_adds_a_component_later(m):
    m.mirror()
    return Passes('''says 0 . install 12.4 --require cudart-dev; says 0 . install 12.4 --require cublas-dev,cudnn-dev
        exports --require cublas-dev,cudnn-dev; builds_with 12.4; gcc dnn.c -lcudnn -lcublas -o dnn && [ "$(./dnn)" = 12000 ] || no "no cuDNN"
        CUDA_ENV_MIRROR=file:///opt/none says 0 12.4 install 12.4 --require cublas
        says 0 Installed install 12.4 --require libraries; says 0 12.4 info --require libraries
        exports --unset; says 0 12.4 uninstall 12.4; says 1 . info''')


def install_plans_for_the_hardware_and_the_framework(m):
    m.mirror()
    m.torch(m.active_venv(), "12.4")
    return Passes('''says 0 13.0.2 install --list; says 0 12.9.1 install --dry-run --gpu 6.1; says 0 12.4.1 install --dry-run --for-python
        says 0 '12\\.[49]\\.1' install --dry-run --driver 12.4; says 0 cuda_nvcc install --dry-run --json '>=12.2,<13'
        [ -z "$(find ~/.local -name '*.h' 2>/dev/null)" ] || no "a dry run installs"''')


def install_refuses_a_changed_archive(m):
    m.mirror()
    (archive,) = m.at("/opt/mirror/cuda/redist/cuda_cudart/linux-x86_64").glob("*-12.4.*")
    content = bytearray(archive.read_bytes())
    content[-20] ^= 1
    archive.unlink()
    archive.write_bytes(content)
    return Passes("says 1 'sha-?256|checksum' install 12.4; says 1 . info")


def install_survives_a_kill_and_a_rival(m):
    m.mirror()
    m.env["CUDA_ENV_HOME"] = f"{HOME}/my store"
    return Passes('''timeout -s KILL 0.3 cuda-env install 13.0; ! cuda-env info || cuda-env info --require nvcc,nvrtc || no "half a toolkit"
        cuda-env install 13.0 & cuda-env install 13.0 && wait $! || no "one of two installs fails"
        exports; nvcc_is 13.0; builds_with 13.0; [ "$(find "$CUDA_ENV_HOME" -name cicc | wc -l)" = 1 ] || no "leftovers"''')


def install_without_a_reachable_site(m):
    return Passes("says 1 CUDA_ENV_MIRROR install 12.4")


def install_leaves_the_systems_toolkit_first(m):
    m.default("12.9")
    m.mirror()
    return Passes('''says 1 . uninstall 12.9; says 0 12.9 info
        printf '\\xef\\xbb\\xbf 12.4 \\r\\nrequire: nvcc\\r\\n' >.cuda-version; touch env path output
        GITHUB_ACTIONS=true GITHUB_ENV=env GITHUB_PATH=path GITHUB_OUTPUT=output says 0 12.4 ci --install
        "$(sed -n 's/^CUDA_HOME=//p' env)/bin/nvcc" --version | grep -q 'release 12.4' || no "no nvcc for later steps"
        says 0 cuda-12.9 info --no-pin''')


def pin_is_written_and_obeyed(m):
    m.default_on_path("12.9")
    m.installer("/usr/local/cuda-12.4", "12.4")
    return Passes('''says 0 12.4 pin 12.4; says 0 cuda-12.4 info; says 0 cuda-12.9 info --cuda 12.9; says 0 .cuda-version explain
        cuda-env snapshot >machine; printf '13.0\\r\\n' | iconv -t utf-16 >.cuda-version; says 1 '13.0.*\\.cuda-version|\\.cuda-version.*13.0' info
        says 0 cuda-12.4 info --replay machine; cuda-env snapshot >machine; says 1 13.0 info --replay machine''')
