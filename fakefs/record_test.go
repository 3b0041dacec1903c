package fakefs_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/toolkit"
)

// record returns a machine's snapshot, and the roots that its replay finds.
func record(t *testing.T, original toolkit.Host) (text string, roots []string) {
	machine, err := fakefs.Record(toolkit.Finder{Host: original})
	require.NoError(t, err)
	all, err := toolkit.Finder{Host: machine}.All()
	require.NoError(t, err)
	for _, found := range all {
		roots = append(roots, found.Root)
	}
	return written(t, machine), roots
}

func TestRecordsOnlyWhatDiscoveryNeeds(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "needs Linux")
	}
	home := filepath.Join(t.TempDir(), "quentin")
	for name, content := range map[string]string{
		"sdk/include/cuda.h":             "/* secret */\n#define CUDA_VERSION 12040\nsecret\n",
		"sdk/include/cuda_runtime_api.h": "secret\n",
		"sdk/include/secret.h":           "x",
		"sdk/lib64/libsecret.so":         "x",
		"sdk/bin/nvcc":                   "secret",
		"bin/nvcc":                       "#!/bin/sh\nexport KEY=secret SDK=" + home + "/sdk\necho \"nvcc $API_TOKEN\"\nA=secret exec $SDK/bin/nvcc\n",
		"secret.txt":                     "x",
	} {
		testenv.WriteFile(t, filepath.Join(home, name), content, 0o755)
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/bin:/scratch/quentin/bin")
	t.Setenv("CUDA_BIN_PATH", "~/sdk")
	t.Setenv("API_TOKEN", "secret")
	text, roots := record(t, nil)
	assert.Equal(t, "/home/user/sdk", roots[0])
	assert.Contains(t, text, "| exec '/home/user/sdk/bin/nvcc'\n")
	assert.NotContains(t, text, "secret")
	assert.NotContains(t, text, "quentin")
}

func TestTheUsersNameIsHidden(t *testing.T) {
	for name, c := range map[string]struct{ machine, root, hidden string }{
		"home behind a link": {
			start + "env HOME=/home/quentin\nenv CUDA_HOME=~/sdk\nlink /home -> mnt/homes\nbinary /mnt/homes/quentin/sdk/lib/libcudart.so.12",
			"/home/user/sdk", "quentin",
		},
		"link out of the home": {
			start + "env HOME=/quentin\nenv CUDA_HOME=/quentin/sdk\nlink /quentin/sdk -> ../data/quentin-sdk\nbinary /data/quentin-sdk/lib/libcudart.so.12",
			"/data/user-sdk", "quentin",
		},
		"displaced by our exports": {
			start + "env HOME=/q uentin\nenv " + undo.Variable + "=" + "1@d,/q+20uentin/sdk\nbinary /q uentin/sdk/lib/libcudart.so.12",
			"/home/user/sdk", "uentin",
		},
		"a name that the search needs": {
			start + "env HOME=/home/nvidia\nbinary /home/nvidia/.local/lib/python3.12/site-packages/nvidia/cu13/lib/libcudart.so.13",
			"/home/user/.local/lib/python3.12/site-packages/nvidia/cu13", "/home/nvidia",
		},
		"the name in another form": {
			start + "env HOME=/home/quentin\nenv CUDA_HOME=/data/Quentin2/sdk\nbinary /data/Quentin2/sdk/lib/libcudart.so.12",
			"/data/user2/sdk", "quentin",
		},
		"under sudo": {
			start + "env HOME=/root\nenv SUDO_USER=quentin\nenv CUDA_HOME=/home/quentin/root\nbinary /home/quentin/root/lib/libcudart.so.12",
			"/home/user/root", "quentin",
		},
		"a quote in a wrapper's path": {
			start + "env HOME=/home/quentin\nenv PATH=/bin\nenv SDK=/it's\nscript /bin/nvcc\n| \"$SDK/bin/nvcc\"\nbinary /it's/bin/nvcc\nbinary /it's/lib/libcudart.so.12",
			"/it's", "sdk",
		},
		"a Windows profile on WSL's PATH": {
			start + "env HOME=/home/q\nenv PATH=/mnt/c/Users/Quentin Roe/AppData/bin:/c/users/quentin.r/bin:/bin\ndir /mnt/c/Users/Quentin Roe/AppData/bin\nbinary /opt/cuda/lib/libcudart.so.12",
			"/opt/cuda", "quentin",
		},
		"a toolkit in a Windows profile, under WSL": {
			start + "env CUDA_HOME=/mnt/d/Users/Quentin/sdk\nenv CUDA_PATH=C:\\Users\\Quentin\\sdk\nbinary /mnt/d/Users/Quentin/sdk/lib/libcudart.so.12",
			"/mnt/d/Users/user/sdk", "quentin",
		},
		"Windows": {
			"cudaenv snapshot 1\nos windows\narch amd64\nenv USERPROFILE=D:\\People\\Quentin\nenv CUDA_PATH=d:/people/QUENTIN/sdk\nbinary D:\\People\\Quentin\\sdk\\bin\\cudart64_12.dll",
			`C:\Users\user\sdk`, "quentin",
		},
	} {
		text, roots := record(t, read(t, c.machine+"\nend"))
		assert.Equal(t, []string{c.root}, roots, name)
		assert.NotContains(t, strings.ToLower(text), c.hidden, name)
	}
}

func TestAnotherPersonIsCalledUser(t *testing.T) {
	_, roots := record(t, read(t, start+`env HOME=/home/quentin
		env CUDA_HOME=~/sdk
		env CUDA_PATH=/home/user/sdk
		binary /home/quentin/sdk/lib/libcudart.so.12
		binary /home/user/sdk/lib/libcudart.so.13
		end`))
	assert.Equal(t, []string{"/home/user/sdk", "/home/user-other/sdk"}, roots)
}

func TestASharedDirectoryIsRecorded(t *testing.T) {
	files := afero.NewMemMapFs()
	writeToolkit(t, files, "/scratch/open/sdk", "lib64/libcudart.so.12", []byte("x"))
	require.NoError(t, files.Chmod("/scratch", 0o777|fs.ModeSticky))
	require.NoError(t, files.Chmod("/scratch/open", 0o777))
	original := finderOn(t, files, fakefs.System{OS: "linux", Arch: "amd64", Environ: []string{"CUDA_HOME=/scratch/open/sdk"}}).Host
	text, _ := record(t, original)
	assert.True(t, strings.HasPrefix(text, "cudaenv snapshot 3\n"))

	const bits = 0o002 | fs.ModeSticky
	for dir, want := range map[string]fs.FileMode{"/scratch": bits, "/scratch/open": 0o002, "/scratch/open/sdk": 0} {
		for _, machine := range []toolkit.Host{original, read(t, text)} {
			info, err := host.Unseal(machine).Stat(dir)
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode()&bits, dir)
		}
	}
}

func TestAWrappersLinesAreNeverRecorded(t *testing.T) {
	t.Parallel()
	wrapper := "script /usr/bin/nvcc\n| KEY=secret exec /opt/cuda/bin/nvcc"
	machine := sketch.Machine(t, "linux", sketch.Installer("/opt/cuda", "12.9"), wrapper, "env PATH=/usr/bin")
	withOtherEnviron := func(m host.Machine) string {
		_, err := discover.Find(discover.Query{Machine: host.WithEnviron(m, []string{"PATH=/usr/bin"})})
		return fmt.Sprint(err)
	}
	recorded, err := snapshot.Record(machine, toolkit.Finder{}, func(snapshot.Choice) []snapshot.Question { return []snapshot.Question{withOtherEnviron} })
	require.NoError(t, err)
	assert.Contains(t, string(recorded.Text()), "| exec '/opt/cuda/bin/nvcc'\n")
	assert.NotContains(t, string(recorded.Text()), "secret")
}

// No search finds the toolkit in /old. Only the exports look at it, to decide whether to remove it from CPATH.
func TestAWrapperThatOnlyTheExportsReadIsNotRecorded(t *testing.T) {
	t.Parallel()
	old := "file /old/include/cuda.h\n| #define CUDA_VERSION 11080\nfile /old/include/cuda_runtime_api.h\n" +
		"script /old/bin/nvcc\n| KEY=secret exec /old/libexec/nvcc"
	machine := sketch.Machine(t, "linux", sketch.Installer("/opt/cuda", "12.9"), old, "env CPATH=/old/include")
	text, _ := record(t, host.NewSeal(machine))
	assert.Contains(t, text, "| exec '/old/libexec/nvcc'\n")
	assert.NotContains(t, text, "secret")
}

func TestCondasCopiesOfFlagVariablesAreRedacted(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", sketch.Installer("/opt/cuda", "12.9"), "env NVCC_PREPEND_FLAGS_BACKUP=-DKEY=secret -I/a")
	readsIt := func(m host.Machine) string { return m.Getenv("NVCC_PREPEND_FLAGS_BACKUP") }
	recorded, err := snapshot.Record(machine, toolkit.Finder{}, func(snapshot.Choice) []snapshot.Question { return []snapshot.Question{readsIt} })
	require.NoError(t, err)
	assert.Contains(t, string(recorded.Text()), "env NVCC_PREPEND_FLAGS_BACKUP=-I/a\n")
}
