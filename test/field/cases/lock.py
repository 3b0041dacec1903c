"""A lock file, exact versions and add-ons' versions give a whole team the same bytes."""

from judge import Passes


def lock_gives_the_same_toolkit_later(m):
    m.default_on_path("12.4")
    m.mirror()
    return Passes('''cp -r /opt/mirror old; rm old/cuda/redist/redistrib_12.9.1.json; mkdir app; cd app; cuda-env pin 12 --require nvcc
        CUDA_ENV_MIRROR=file://$HOME/old cuda-env lock && [ -s cuda-env.lock ] || no "no lock file"
        grep -qE "file://|$HOME" cuda-env.lock && no "the lock names this machine's mirror"
        cuda-env install || no "no install"; exports; nvcc_is 12.4
        [[ $(command -v nvcc) == $HOME/* ]] || no "the system's toolkit wins over the locked one"
        cuda-env lock --upgrade && cuda-env install || no "no upgrade"; exports; nvcc_is 12.9''')


def lock_an_exact_pin(m):
    m.mirror()
    return Passes('''cuda-env install 12.4.1 --require nvcc; echo 12.4.0 >.cuda-version
        cuda-env info && no "12.4.1 is given for 12.4.0"; echo 12.4.1 >.cuda-version; cuda-env info''')


def lock_cudnn_that_suits_the_gpu(m):  # immich-app/immich 23110
    m.mirror()
    return Passes('''planned() { cuda-env install 12.4 --dry-run --json "$@" | json '[d["version"] for d in j["downloads"] if d["name"] == "cudnn"]'; }
        [[ $(planned --require cudnn --gpu 7.0) == *9.10.2* ]] || no "cuDNN 9.11 and later do not run on 7.0"
        [[ $(planned --require cudnn --gpu 8.0) == *9.14.0* ]] || no "8.0 does not get the newest"
        [[ $(planned --require cudnn=9.10) == *9.10.2* ]] || no "the version cannot be chosen"''')


def lock_two_projects_with_two_cudnns(m):
    m.mirror()
    return Passes('''for version in 9.14 9.10; do
          (mkdir $version; cd $version; says 0 . pin 12.4 --require nvcc,cudnn-dev=$version; says 0 . lock; says 0 Installed install) || exit
        done
        for version in 9.14 9.10; do
          (cd $version; exports; gcc ../dnn.c -lcudnn -o dnn || no "no build"
           [[ $(realpath "$(ldd dnn | awk '/cudnn/ {print $3}')") == *.so.$version.* ]] || no "the project does not get cuDNN $version") || exit
        done
        rm -r .local/share/cuda-env/toolkits/*-2; says 0 'eval .*--gpu 7.0' install 12.4 --require cudnn --gpu 7.0
        says 0 Removed uninstall 12.4; [ -z "$(find .local -type f -name '*.h')" ] || no "files are left"''')


def lock_says_what_is_wrong_with_it(m):
    m.mirror()
    return Passes('''says 0 . pin 12.4 --require nvcc; says 0 Locked lock; cp cuda-env.lock good; says 1 'cuda-env install' info
        cp -r /opt/mirror bare; rm bare/*/redist/*.json; CUDA_ENV_MIRROR=file://$HOME/bare says 0 Installed install
        { printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' good; } >cuda-env.lock; CUDA_ENV_MIRROR=file:///none says 0 already install
        says 2 'no cudnn.*cuda-env lock' install --require cudnn; CUDA_ENV_MIRROR=file:///none says 0 '12.4.1 +installed, .*MB' install --list
        { echo '<<<<<<< HEAD'; cat good; echo =======; echo '>>>>>>> other'; } >cuda-env.lock
        says 2 'cuda-env.lock:1: .*conflict.*cuda-env lock' info; says 0 12.4 info --no-pin; says 0 Locked lock; cmp good cuda-env.lock || exit
        says 0 'cuda-env lock' pin 12.9; says 2 'cuda-env lock' install; says 0 12.9.1 lock''')
