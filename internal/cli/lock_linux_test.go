package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestLockCommand(t *testing.T) {
	t.Parallel()
	term := withStore(t, smallMirror(t, "12.4.1", "12.9.1").URL())
	assert.Contains(t, term.run("cuda-env", "lock").stderr, "cuda-env pin")
	term.write(".cuda-version", "12.4\nrequire: nvcc\n", 0o644)
	for _, call := range []string{"lock 12", "lock --require cublas", "lock --cuda 12", "lock --gpu 8.0", "lock --from pip"} {
		assert.Equal(t, 2, term.run("sh", "-c", "cuda-env "+call).status, call)
	}
	assert.Regexp(t, `^Locked CUDA 12.4.1 from nvidia for linux-\w+ in `, term.sh("mkdir src; cd src; cuda-env lock"))
	term.write(".cuda-version", "12\nrequire: nvcc\n", 0o644)
	assert.Contains(t, term.sh("cuda-env lock"), "up to date")
	assert.Contains(t, term.sh("cuda-env install"), "Installed CUDA 12.4.1")
	assert.Contains(t, term.sh("cuda-env install 12.9"), "Installed CUDA 12.9.1", "a version on the command line ignores the lock")
	assert.Contains(t, term.sh("cuda-env info"), "12.4.1-nvidia")
	assert.Contains(t, term.sh("cuda-env lock --upgrade >&2; cuda-env info"), "12.9.1-nvidia")
}

func TestALockFromCondaForgeGivesTheSamePackagesInAnotherStore(t *testing.T) {
	t.Parallel()
	testenv.Conda(t, "12.4") // Only a machine that has fetched toolkits from the channel may use the network.
	testenv.Program(t, "micromamba")
	term := newTerminal(t)
	term.environ = append(os.Environ(), "PATH="+filepath.Dir(term.program)+":"+os.Getenv("PATH"))
	term.write(".cuda-version", "12.4\nrequire: nvrtc-dev\n", 0o644)
	term.sh(`CUDA_ENV_HOME=$PWD/first cuda-env lock --from conda-forge`)
	locked := term.sh(`sed -n '/^\[linux-'"$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"'\]/,/^$/p' cuda-env.lock | awk 'NF == 5 {print $4}' | sort`)
	assert.NotEmpty(t, locked)
	for _, store := range []string{"first", "second"} {
		// These are the checksums in conda's own records. Those of single files are indented further.
		installed := term.with("CUDA_ENV_HOME=" + term.dir + "/" + store).sh(`cuda-env install >&2; cuda-env which nvrtc.h | grep -q "^$CUDA_ENV_HOME/"
			sed -En 's/^ {4}"sha256": "(.*)",?$/\1/p' "$CUDA_ENV_HOME"/toolkits/*/conda-meta/*.json | sort`)
		assert.Equal(t, locked, installed, store)
	}
}
