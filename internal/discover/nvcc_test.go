package discover_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

// profiled is a conda environment whose nvcc has a profile like conda-forge's, and all the programs that it runs.
// CUDA 12.9's profile has CICC_PATH, and 12.4's does not.
func profiled(prefix, version string, withCICCPath bool) string {
	text := sketch.Conda(prefix, version) + "binary bin/cudafe++\nbinary bin/fatbinary\nbinary bin/nvlink\nfile bin/crt/link.stub\n" + ownHeader +
		"env CONDA_PREFIX=" + prefix + "\nenv PATH=" + prefix + "/bin\nfile bin/nvcc.profile\n| TOP = $(_HERE_)/../$(_TARGET_DIR_)\n"
	if withCICCPath {
		text += "| CICC_PATH = $(TOP)/nvvm/bin\n"
	}
	return text + "| PATH += $(TOP)/nvvm/bin:$(TOP)/../../nvvm/bin:\n"
}

const (
	nvvmLink  = "link targets/x86_64-linux/nvvm -> ../../nvvm\n"
	ownHeader = "file targets/x86_64-linux/include/fatbinary_section.h\n"
)

func TestAnNVCCThatCannotReachItsProgramsLoses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		withCICCPath   bool
		removed, fault string
	}{
		"whole":                         {true, "", ""},
		"no link to nvvm":               {true, nvvmLink, "it cannot reach cicc, which it looks for only in /env/targets/x86_64-linux/nvvm/bin"},
		"no link, but cicc is on PATH":  {false, nvvmLink, ""},
		"only cuda-nvcc-tools":          {false, ownHeader, "its header fatbinary_section.h is missing"},
		"no profile":                    {true, "profile", "its nvcc.profile, by which it finds cicc and its headers, is missing"},
		"no cudafe++":                   {true, "binary bin/cudafe++\n", "it cannot reach cudafe++"},
		"no fatbinary, on an older one": {false, "binary bin/fatbinary\n", "it cannot reach fatbinary"},
	} {
		env := strings.Replace(profiled("/env", "12.9", c.withCICCPath), c.removed, "", 1)
		beside, err := discover.Find(discover.Query{Machine: sketch.Machine(t, "linux", env, cuda12)})
		require.NoError(t, err, name)
		alone, err := discover.Find(discover.Query{Machine: sketch.Machine(t, "linux", env)})
		require.NoError(t, err, name)
		if c.fault == "" {
			assert.Equal(t, "/env/bin/nvcc", beside.Chosen.NVCC, name)
			assert.Empty(t, alone.Chosen.Warnings, name)
			continue
		}
		assert.Equal(t, "/usr/local/cuda/bin/nvcc", beside.Chosen.NVCC, name)
		assert.Equal(t, "its nvcc cannot compile", beside.Candidates[1].Verdict, name)
		assert.False(t, alone.Chosen.Has(component.NVCC), name)
		assert.Contains(t, alone.Chosen.WarningTexts()[0], c.fault, name)
		assert.Contains(t, alone.Chosen.WarningTexts()[0], "run: conda install -c conda-forge cuda-version=12.9 cuda-nvcc", name)
	}
}

func TestAdviceNeverLeavesABrokenNVCC(t *testing.T) {
	t.Parallel()
	env := strings.Replace(profiled("/env", "12.9", true), nvvmLink, "", 1)
	pytorchs := strings.Replace(env, "file cuda_runtime_api.h\n", "", 1)
	result, err := discover.Find(discover.Query{Machine: sketch.Machine(t, "linux", pytorchs)})
	require.NoError(t, err)
	assert.Equal(t, "conda install -c conda-forge cuda-version=12.9 cuda-cudart-dev cuda-nvcc", result.Chosen.Warnings[0].Fix.String())

	// Here the link was installed and then lost, so only a reinstall of the package that has it helps.
	records := "file conda-meta/cuda-nvcc-impl-12.9.86-h0_2.json\nfile conda-meta/cuda-nvvm-dev_linux-64-12.9.86-h0_2.json"
	result, err = discover.Find(discover.Query{Machine: sketch.Machine(t, "linux", env, records)})
	require.NoError(t, err)
	assert.Equal(t, "conda install -c conda-forge --force-reinstall cuda-version=12.9 cuda-nvcc cuda-nvcc-impl cuda-nvvm-dev_linux-64",
		result.Chosen.Warnings[0].Fix.String())
}

// Earlier releases could record a profile without the files that the search now looks for.
func TestAnOldSnapshotKeepsItsNVCC(t *testing.T) {
	t.Parallel()
	profile := "file bin/nvcc.profile\n| CICC_PATH = $(_HERE_)/../nvvm/bin\n| PATH += $(CICC_PATH):$(_HERE_):"
	in, err := find(t, "linux", "nvcc", cuda12, profile)
	require.NoError(t, err)
	assert.Empty(t, in.Warnings)
}

func TestReinstallingNamesThePackageThatHasTheFile(t *testing.T) {
	t.Parallel()
	_, err := find(t, "linux", "cudnn", sketch.Conda("/env", "12.9"), "env CONDA_PREFIX=/env", "empty lib/libcudnn.so.9",
		"file conda-meta/cudnn-9.10.2.21-h0_0.json", "file conda-meta/libcudnn-9.10.2.21-h0_0.json")
	assert.ErrorContains(t, err, "--force-reinstall cuda-version=12.9 cudnn libcudnn\n")
}

func TestWheelsWithoutNVCCAreNotAdvisedWhenNVCCIsWanted(t *testing.T) {
	t.Parallel()
	wheels := strings.Replace(sketch.Wheels("/venv", "12.9"), "file crt/host_config.h\n", "", 1) + "env VIRTUAL_ENV=/venv"
	in, err := search(t, discover.Query{}, wheels)
	require.NoError(t, err)
	assert.Contains(t, in.WarningTexts()[0], "pip install", "they do complete NVRTC")

	review := func(*discover.Installation) []discover.Warning { return []discover.Warning{{WantsNVCC: true}} }
	in, err = search(t, discover.Query{Review: review}, wheels)
	require.NoError(t, err)
	assert.NotContains(t, in.WarningTexts()[0], "pip install")

	_, err = find(t, "linux", "nvcc", wheels)
	assert.ErrorContains(t, err, "run: cuda-env install 12.9\n")
}
