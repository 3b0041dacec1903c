"""inspect's verdict on files that real compilers built."""

from judge import Passes
from machine import MULTIARCH

BUILD = '''echo '__global__ void k(int *x) { *x = 1; }' >s.cu
    built() { nvcc -Wno-deprecated-gpu-targets "$@" || no "the case is at fault"; }
    '''


def inspect_cubins_and_ptx(m):
    m.default_on_path("12.9")
    return Passes(BUILD + '''built -arch=sm_90a -cubin s.cu -o a.cubin; built -arch=sm_87 -cubin s.cu -o jetson.cubin; built -arch=compute_80 -ptx s.cu
        says 0 . inspect --gpu 9.0 a.cubin; says 1 sm_90a inspect --gpu 10.0 a.cubin; says 1 sm_87 inspect --gpu 8.9 jetson.cubin
        says 0 JIT inspect --gpu 12.0 s.ptx; says 1 gencode inspect --gpu 7.5 s.ptx; says 1 driver inspect --gpu 9.0 --driver 12.4 s.ptx''')


def inspect_an_archive_a_wheel_and_a_directory(m):
    m.default_on_path("12.4")
    return Passes(BUILD + '''built -gencode=arch=compute_75,code=sm_75 -Xcompiler -fPIC -c s.cu; ar rc libs.a s.o
        mkdir pkg; gcc -shared s.o -L/usr/local/cuda/lib64 -lcudart -o pkg/ext.so; python3 -m zipfile -c pkg-1-py3-none-any.whl pkg
        for file in s.o libs.a pkg pkg-1-py3-none-any.whl; do says 0 . inspect --gpu 7.5 $file; says 1 sm_75 inspect --gpu 8.6 $file; done
        head -c 9000 pkg/ext.so >cut.so; cuda-env inspect --gpu 7.5 cut.so && no "a truncated file runs"
        says 0 'no CUDA' inspect --gpu 7.5 /bin/sh''')


def inspect_a_program_that_gets_the_stub(m):
    m.default("12.9")
    m.driver(MULTIARCH)
    m.link("/opt/stubs/libcuda.so.1", "/usr/local/cuda/lib64/stubs/libcuda.so")
    return Passes('''gcc -I/usr/local/cuda/include driver.c -L/usr/local/cuda/lib64/stubs -lcuda; says 0 . inspect --gpu 8.6 a.out
        LD_LIBRARY_PATH=/opt/stubs says 1 stub inspect --gpu 8.6 a.out''')


def inspect_a_library_that_is_needed_indirectly(m):
    m.installer("/opt/sdk", "12.4")
    m.default("13.0")
    return Passes('''mkdir lib; gcc -shared -fPIC -Dmain=run -I/opt/sdk/include app.c -L/opt/sdk/lib64 -lcudart -o lib/librun.so
        echo 'int run(void); int main(void) { return run(); }' | gcc -xc - -Llib -lrun -Wl,-rpath,'$ORIGIN/lib:/opt/sdk/lib64' -o app
        ./app && no "the case is at fault: RUNPATH is not inherited"; says 1 libcudart.so.12 inspect --no-gpu app
        LD_LIBRARY_PATH=/opt/sdk/lib64 says 0 . inspect --no-gpu app''')


def proof_built_for_a_newer_glibc(m):
    m.default_on_path("12.9")
    return Passes('''gcc app.c $(cuda-env flags cflags) $(cuda-env flags ldflags) -o app && cuda-env inspect --no-gpu app || no "a good one fails"
        python3 - <<'END'
data = open("app", "rb").read()
open("app", "wb").write(data.replace(b"GLIBC_2.34\\0", b"GLIBC_2.99\\0"))
END
        ./app 2>/dev/null && no "the case is at fault"; inspect_fails GLIBC_2.99 --no-gpu app''')


def proof_a_wheel_that_requires_cuda_13s_wheel(m):
    m.stand_in("/opt/build", "libcublas.so.13", "int cublasCreate_v2;")
    m.library("/opt/wheel/pkg/_C.so", "int ops;", m.at("/opt/build/libcublas.so.13"))
    m.write("/opt/wheel/pkg-1.0.dist-info/METADATA", "Name: pkg\nVersion: 1.0\nRequires-Dist: nvidia-cublas==13.1.0.3\n")
    return Passes('''python3 -m zipfile -c pkg-1.0-py3-none-linux_x86_64.whl /opt/wheel/*
        cuda-env inspect --no-gpu pkg-*.whl || no "a correct wheel fails"''')


def ship_is_not_self_contained(m):
    m.default_on_path("12.9")
    return Passes('''mkdir dist; gcc app.c $(cuda-env flags cflags) $(cuda-env flags ldflags) -o dist/app || no "the case is at fault"
        cuda-env inspect --no-gpu dist || no "it runs here"; inspect_fails libcudart --no-gpu --self-contained dist''')


def inspect_names_a_command_that_installs_what_a_program_needs(m):
    m.mirror()
    m.stand_in("/opt/build", "libcudart.so.12", "int cudaGetErrorName(void) { return 0; }")
    return Passes('''echo 'int puts(char *); char *cudaGetErrorName(int); int main(void) { puts(cudaGetErrorName(0)); }' >m.c
        gcc -w m.c /opt/build/libcudart.so.12 -o app && ! ./app 2>/dev/null || no "the case is at fault"
        fix=$(cuda-env inspect --no-gpu --json app | json 'j["inputs"][0]["findings"][0]["fix"]')
        [[ $fix == *"--install --for-file"* ]] && eval "$fix" | grep -q cudaSuccess || no "the fix does not work: $fix"''')


def inspect_follows_hwcaps_and_the_preload_file(m):
    for directory in ("/opt/x", "/opt/x/glibc-hwcaps/x86-64-v9", "/opt/x/glibc-hwcaps/x86-64-v2"):
        m.stand_in(directory, "libown.so.1", "int fresh(void) { return 0; }" if directory.endswith("v2") else "int old;")
    m.in_loader_cache("/opt/x")
    m.stand_in("/opt/old", "libpre.so.1", "int old;")
    m.stand_in("/opt/new", "libpre.so.1", "int fresh(void) { return 0; }")
    m.write("/etc/ld.so.preload", "# A comment\n/opt/old/libpre.so.1\n")
    return Passes('''echo 'int fresh(void); int main(void) { return fresh(); }' >m.c
        gcc m.c /opt/x/glibc-hwcaps/x86-64-v2/libown.so.1 -o tuned && ./tuned || no "the case is at fault"
        cuda-env inspect --no-gpu tuned || no "the build for this processor is not seen"
        gcc m.c /opt/new/libpre.so.1 -Wl,-rpath,/opt/new -o hidden && ! ./hidden 2>/dev/null || no "the case is at fault"
        inspect_fails ld.so.preload --no-gpu hidden''')
