"""A program carries the CUDA files that it needs, and runs on a machine that has no toolkit."""

import os
import subprocess
from pathlib import Path

from judge import Passes
from machine import HOME

CHECKOUT = Path(__file__).resolve().parents[3]
HEADERS = "cuda_fp16.h cuda_bf16.h cuda_fp8.h cuComplex.h cuda/std/array"


def _go_program(m):
    """Builds a program that uses package nvrtc or toolkit.Load, as ~/customer."""
    subprocess.run(["go", "build", "-o", m.at(f"{HOME}/customer"), "./internal/bundle/testdata/customer"],
                   cwd=CHECKOUT, env={**os.environ, "CGO_ENABLED": "0"}, check=True)


def ship_a_bundle_with_nvrtc(m):
    m.mirror()
    return Passes('''cuda-env install 12.4 || no "the case is at fault"; mkdir dist
        gcc jit.c $(cuda-env flags cflags) $(cuda-env flags ldflags nvrtc --no-rpath) $beside -o dist/jit || no "no build"
        before=$(cksum <dist/jit); cuda-env bundle dist || no "no bundle"
        [ "$(cksum <dist/jit)" = "$before" ] || no "the program was changed"
        find dist -name nvcc -o -name ptxas -o -name '*.a' -o -lname '/*' | grep . && no "that may not be shipped"
        grep -q cuda_nvrtc dist/cuda/licenses/nvrtc/LICENSE || no "NVRTC's licence is missing"
        cuda-env uninstall 12.4; mv dist "moved here"
        env -i "./moved here/jit" "moved here/cuda/include" || no "the bundle does not compile a kernel"
        cuda-env inspect --no-gpu --self-contained "moved here"''')


def ship_a_go_program_past_a_stale_cuda_home(m):
    m.conda(f"{HOME}/env", "13.0")
    _go_program(m)
    return Passes(f'''mkdir -p dist/bin; cp customer dist/bin
        cuda-env --root env bundle dist --require nvrtc || no "no bundle"
        [ -e dist/cuda/include/cuda_runtime.h ] && no "cuda_runtime.h may not be shipped"
        mv dist "moved here"
        for home in /usr/local/cuda-11.2 ~/env/bin; do
          said=$(CUDA_HOME=$home "moved here/bin/customer" compile {HEADERS} cub/block/block_reduce.cuh) || no "it does not compile"
          [ "$said" = "bundle 13.0 [] $HOME/moved here/cuda/lib/libnvrtc.so.13" ] || no "$said"
        done
        cp "$(command -v cuda-env)" "moved here"; "moved here/cuda-env" snapshot >machine.txt
        [ "$(cuda-env info --json --replay machine.txt | json 'j["source"]')" = bundle ] || no "a replay misses the bundle"''')


def ship_from_debians_packages(m):
    m.debian()
    _go_program(m)
    return Passes(f'''mkdir dist; cp customer dist; cuda-env bundle dist --require nvrtc || no "no bundle"
        [[ $(dist/customer compile {HEADERS}) == "bundle 11.8 [] "* ]] || no "it does not compile"
        cuda-env bundle dist --require nvrtc --all-headers || no "no second bundle"
        [ -e dist/cuda/include/stdio.h ] && no "it took the system's headers"
        dist/customer compile cooperative_groups.h mma.h''')


def ship_the_real_cublas(m):
    m.conda(f"{HOME}/env", "12.4-cublas")
    _go_program(m)
    return Passes('''mkdir dist; cp customer dist; cuda-env --root env bundle dist --require cublas || no "no bundle"
        rm -rf env; mv dist moved
        said=$(env -i moved/customer load cublas cublasSgemm_v2) || no "it does not load"
        [ "$said" = "bundle 12.4 [] $HOME/moved/cuda/lib/libcublas.so.12" ] || no "$said"''')


def ship_after_linking_as_bundle_says(m):
    m.default_on_path("12.9")
    return Passes('''mkdir -p dist/bin
        build() { gcc app.c $(cuda-env flags cflags) $(cuda-env flags ldflags --no-rpath) "$@" -o dist/bin/app; }
        build; cuda-env bundle dist >said && no "the program cannot find its bundle, and the check passes"
        eval "build $(sed -n 's/.*link app with //p' said)"
        cuda-env bundle dist || no "the option does not help"
        [[ $(dist/bin/app) == "12.9 $HOME/dist/bin/../cuda/lib/"* ]] || no "it does not load the bundle's cudart"''')
