"""cuda-env must not lose a user's setting, pick up foreign files or leak private data."""

from judge import Found, Passes
from machine import HOME, MULTIARCH, TARGET

LEAVES_A_MARK = '#include <stdio.h>\n__attribute__((constructor)) void mark(void) { fopen("/home/user/mark", "w"); }\n'
SAME_ENVIRONMENT = 'diff <(echo "$start") <(env | sort) || no "the environment is not restored"'


def _two_toolkits(m):
    m.default_on_path("12.9")
    m.installer("/usr/local/cuda-12.4", "12.4")


def harm_undo_keeps_what_the_user_set_anew(m):
    _two_toolkits(m)
    m.env["LD_LIBRARY_PATH"] = m.env["LIBRARY_PATH"] = "/usr/local/cuda-12.9/lib64"
    return Passes('''exports --cuda 12.4; export LD_LIBRARY_PATH=/mine CUDA_HOME=/mine; unset LIBRARY_PATH; exports --unset
        [ "$LD_LIBRARY_PATH $CUDA_HOME ${LIBRARY_PATH-unset}" = "/mine /mine unset" ] || no "$(env | grep -E 'LIBRARY|CUDA')"''')


def harm_undo_after_many_switches(m):
    _two_toolkits(m)
    m.wheels(m.venv("/opt/venv"), "13.0")
    m.env.update(CFLAGS="-O2  -I/usr/local/cuda/include -DA='b c'", CGO_LDFLAGS="-L/usr/local/cuda/lib64", PKG_CONFIG_PATH="/mine")
    return Passes('''start=$(env | sort); exports --cuda 12.4 --gpu 8.6; exports --root /opt/venv; exports --cuda 12.9; exports --cuda 12.4
        exports --unset; ''' + SAME_ENVIRONMENT)


def harm_exports_twice_change_nothing(m):
    m.default("12.4")
    m.wheels(m.active_venv(), "13.0")
    return Passes("exports; start=$(env | sort); exports; " + SAME_ENVIRONMENT)


def harm_strict_accepts_our_own_exports(m):
    _two_toolkits(m)
    return Passes("exports --cuda 12.4; exports --strict --cuda 12.9; nvcc_is 12.9")


def harm_empty_root(m):
    m.default("12.9")
    return Passes('cuda-env info --root "" 2>&1 >/dev/null | grep -q -- --root || no "no warning"')


def harm_climb_from_the_loader_path_into_a_shared_directory(m):
    m.installer("/usr/local/cuda", "12.4")
    m.installer("/opt/scratch", "12.9")
    m.libraries("/opt/scratch/me/lib", "12.9", ["cudart"])
    m.mkdir("/opt/scratch", 0o1777)
    m.env["LD_LIBRARY_PATH"] = "/opt/scratch/me/lib"
    return Found("12.4")


def harm_shared_directory_named_outright(m):
    m.installer("/opt/scratch", "12.9")
    m.mkdir("/opt/scratch", 0o1777)
    m.env["CUDA_HOME"] = "/opt/scratch"
    return Found("12.9")


def harm_library_behind_a_relative_entry(m):
    m.installer("/usr/local/cuda", "12.9")
    for directory in (HOME, f"{HOME}/glibc-hwcaps/x86-64-v2", f"{HOME}/lib/glibc-hwcaps/x86-64-v2", "/opt/lib/glibc-hwcaps/x86-64-v2"):
        m.stand_in(directory, "libcudart.so.12", LEAVES_A_MARK, bare=True)
    return Passes('''for list in /opt/lib /opt/none: lib .; do
          LD_LIBRARY_PATH=$list cuda-env list >listed; [ ! -e mark ] || no "with $list, a library was loaded"
          grep -q /home/user listed && no "with $list, the working directory is listed"
        done; true''')


def harm_stub_behind_a_relative_entry(m):
    m.default_on_path("12.9")
    m.driver(MULTIARCH)
    for directory in (HOME, f"{HOME}/stubs"):
        m.link(f"{directory}/libcuda.so.1", "/usr/local/cuda/lib64/stubs/libcuda.so")
    return Passes('for list in /opt/none: stubs; do LD_LIBRARY_PATH=$list says 1 stub doctor; done')


def harm_jetson_code_for_another_gpu(m):
    m.debian()
    m.installer("/usr/local/cuda-12.4", "12.4")
    return Passes('''says 0 sm_87 flags arch --cuda 12.4 --gpu 8.7
        cuda-env flags arch --cuda 12.4 --gpu 8.8 | grep sm_87 && no "8.7 is Jetson's"; true''')


def harm_replay_keeps_a_general_directory(m):
    m.default("12.9")
    m.libraries("/opt/app/lib", "12.4", ["cudart"])
    m.stand_in("/opt/app/lib", "libssl.so.3", "int ssl;")
    m.env["LD_LIBRARY_PATH"] = "/opt/app/lib"
    return Passes('cuda-env snapshot >machine; diff <(cuda-env env) <(cuda-env env --replay machine) || no "the replay differs"')


def harm_snapshot_after_the_exports(m):
    _two_toolkits(m)
    m.on_path("/mnt/c/Users/Quentin/AppData/Local/bin")
    m.env.update(CUDACXX="/usr/local/cuda/bin/nvcc -DKEY=secret", CFLAGS="-Dsecret -I/usr/local/cuda/include", CGO_CFLAGS="-Dsecret")
    return Passes('''exports --cuda 12.4; cuda-env snapshot >machine; grep -iE 'secret|quentin' machine && no "it leaks"
        { echo '<details>'; echo '$ cuda-env snapshot'; cat machine; echo '</details>'; } >pasted
        says 0 cuda-12.4 info --replay pasted; says 0 'unset CUDA_HOME' env --unset --replay pasted''')


def harm_reports_write_no_file(m):
    m.wheels(m.active_venv(), "13.0")
    m.mkdir(f"{HOME}/empty", 0o777)
    return Passes('''for command in info list explain snapshot "which cudart" "env --view=never"; do
          HOME=/home/user/empty cuda-env $command >/dev/null || no "$command fails"
          [ -z "$(ls -A empty)" ] || no "$command wrote $(find empty)"
        done''')


def harm_pin_cannot_name_a_path(m):
    m.default("12.9")
    m.installer(f"{HOME}/evil", "12.4")
    return Passes('''for text in /home/user/evil ./evil '12.4\\nroot: evil' '12.4\\nmirror: file:///x'; do
          printf "$text\\n" >.cuda-version; says 2 'cuda-version:[12]' info
        done''')


def harm_program_with_its_own_runtime(m):  # As Julia's and PyTorch's libraries do, it finds its own through RUNPATH.
    m.default("12.9")
    m.libraries("/opt/app/lib", "12.4", ["cudart"])
    m.installer("/opt/sdk", "12.4")
    return Passes(f'''gcc -I/opt/sdk/{TARGET}/include app.c /opt/app/lib/libcudart.so.12 -Wl,-rpath,/opt/app/lib -o own || no "the case is at fault"
        exports; runs_with 12.4 ./own''')
