"""The store keeps what is the user's, and recovers by itself."""

import json
import subprocess

from judge import Passes
from machine import HOME


def keep_a_mounted_directory(m):
    """As `docker run -v` mounts one."""
    m.mirror()

    def mount():
        m.run(["cuda-env", "install", "12.4", "--require", "nvcc"], capture_output=True, check=True)
        root = json.loads(m.run(["cuda-env", "info", "--json"], capture_output=True).stdout)["root"]
        m.run(["sh", "-c", f"mkdir -p {root}/mine ~/data/src && echo precious >~/data/src/k.cu"], check=True)
        subprocess.run(["mount", "--bind", f"{HOME}/data", f"{root}/mine"], check=True)

    m.as_root = mount
    return Passes('''cuda-env install 12.4 --require cublas || no "no install"; [ -s data/src/k.cu ] || no "install emptied it"
        cuda-env uninstall 12.4; [ -s data/src/k.cu ] || no "uninstall emptied it"''')


def keep_an_edited_header(m):
    m.mirror()
    return Passes('''cuda-env install 12.4 --require nvcc; header=$(cuda-env which crt/host_config.h); ptxas=$(cuda-env which ptxas)
        chmod u+w "$header"; echo "// mine" >>"$header"; rm -f "$ptxas"; cuda-env install 12.4 --require nvcc >said 2>&1
        [ -x "$ptxas" ] || no "ptxas is not restored"; grep -q "// mine" "$header" || no "the edit is lost"
        grep -q host_config.h said || no "the changed file is not named"
        cuda-env install 12.4 --require nvcc --reinstall && ! grep -q "// mine" "$header" || no "--reinstall does not restore it"''')


def keep_installing_after_root_did(m):
    m.mirror()

    def install_twice():
        m.run(["cuda-env", "install", "12.4", "--require", "nvcc"], capture_output=True, check=True)
        subprocess.run(["cuda-env", "install", "12.4", "--require", "cublas"], env=m.env, capture_output=True)

    m.as_root = install_twice
    return Passes('''cuda-env install 12.4 --require cudnn; status=$?; cuda-env which cudnn --cuda 12.4; [ $? = $status ] || no "the status is untrue"
        cuda-env install 12.9 --require nvcc || no "the store is jammed"; exports --cuda 12.4; nvcc_builds''')


def keep_working_after_a_power_cut(m):
    m.mirror()
    return Passes('''cuda-env install 12.4 --require nvcc; find "$(root)" -type f -exec sh -c 'chmod u+w "$@"; truncate -s 0 "$@"' sh {} +
        cuda-env install 12.4 --require nvcc || no "install does not recover"; exports; nvcc_builds''')


def keep_a_token_out_of_messages(m):
    return Passes('''timeout 60 python3 -m http.server -b 127.0.0.1 8473 >log 2>&1 & trap "kill $!" EXIT; sleep 1
        for user in S3CRET S3CRET: me:S3CRET/x; do
          CUDA_ENV_MIRROR=http://$user@127.0.0.1:8473/m cuda-env install 12.4.1 >said 2>&1
          [ -s said ] && ! grep -q S3CRET said || no "$(grep S3CRET said)"
        done''')


def keep_a_token_out_of_reports(m):
    m.mirror()
    m.env["HTTPS_PROXY"] = "http://me:S3CRET@127.0.0.1:9"
    return Passes('''timeout 60 python3 -m http.server -d /opt/mirror -b 127.0.0.1 8474 >log 2>&1 & trap "kill $!" EXIT; sleep 1
        export CUDA_ENV_MIRROR='http://S3CRET@127.0.0.1:8474/?sig=S3CRET'
        says 0 cuda_nvcc install 12.4 --dry-run --json; cat said >all
        for command in "install --list" "install 12.7" "install 12.4 --require cutensor" info explain "doctor --no-gpu --json" snapshot; do
          cuda-env $command >>all 2>&1
        done
        ! grep S3CRET all''')


def keep_going_beside_roots_toolkit(m):
    """Root comes first, as with sudo -E, and is killed in a later installation."""
    m.mirror()

    def install():
        script = """cuda-env install 12.4 --require nvcc; cd ~/.local/share/cuda-env/toolkits; mkdir -p .work-killed/a
            cp 12.4*/cuda-env.json $(echo 12.4*)/cuda-env.pending; chown root .lock; chmod 644 .lock"""
        subprocess.run(["sh", "-ec", script], env=m.env, capture_output=True, check=True)

    m.as_root = install
    return Passes('''says 0 already install 12.4 --require nvcc; says 1 'belongs to root' install 12.4 --require cublas
        says 1 'belongs to root' uninstall 12.4; says 0 12.4 info --require nvcc; says 0 Installed install 12.9 --require nvcc''')


def keep_uninstalling_on_a_full_disk(m):
    m.mirror()
    m.env["CUDA_ENV_HOME"] = f"{HOME}/disk"

    def mount():
        m.run(["mkdir", "disk"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m,nr_inodes=8k", "tmpfs", "disk"], check=True)

    m.as_root = mount
    return Passes('''says 0 . install 12.4 --require nvcc; cat /dev/zero >disk/full; i=0; while : >disk/$((i++)); do :; done
        says 1 'no space' install 12.4 --require cublas; says 0 Removed uninstall 12.4
        [ -z "$(ls disk/toolkits)" ] || no "files are left"''')
