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
