package component

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// A row that is only half written must fail here, and not print a command without a package.
func TestEveryRowIsWhole(t *testing.T) {
	stems := map[string]bool{}
	for i := range Table {
		row := &Table[i]
		assert.Same(t, row, row.Name.Row(), "%s is there twice", row.Name)
		assert.True(t, row.Name == Libdevice || row.Name == GXX || len(row.Libraries)+len(row.Static)+len(row.Headers)+len(row.Tools) > 0, "%s has no files", row.Name)
		assert.True(t, row.FromDriver || row.Name == GXX || row.Packages != Packages{}, "%s has no package", row.Name)
		for _, need := range row.Needs {
			assert.NotNil(t, need.Row(), "%s needs %s", row.Name, need)
		}
		for _, library := range row.Libraries {
			assert.False(t, stems[library.Stem()], "%s is there twice", library.Name)
			stems[library.Stem()] = true
			assert.Same(t, row, OfLibraryFile("lib"+library.Name+".so.1"))
			for _, stem := range library.LoadFirst {
				needed, _ := OfStem(stem)
				assert.NotNil(t, needed, "%s loads %s", library.Name, stem)
			}
		}
		patterns := []Pattern{row.Archive.Keys}
		for _, source := range []Source{Apt, DNF, Conda, Pip, Debian} {
			patterns = append(patterns, source(row.Packages), source(row.DevPackages))
		}
		for _, pattern := range patterns {
			for field := range strings.FieldsSeq(string(pattern)) {
				_, condition, _ := strings.Cut(field, "@")
				_, err := version.ParseRange(condition)
				assert.NoError(t, err, field)
			}
			assert.NotContains(t, strings.NewReplacer("{platform}", "", "{series}", "").Replace(strings.Join(pattern.For(version.Version{Major: 12, Minor: 9}), " ")), "{")
		}
	}
}

func TestLibrariesAreKnownByTheirDLLs(t *testing.T) {
	for file, want := range map[string]Name{
		"cudnn_ops64_9.dll": CuDNN, "nvinfer_10.dll": "tensorrt", "nvinfer_plugin_10.dll": "tensorrt", "nvinfer_plugin.dll": "tensorrt",
		"cutensor.dll": "cutensor", "cusparseLt.dll": "cusparselt", "cudss64_0.dll": "cudss", "nvml.dll": "nvml",
		"nvToolsExt64_1.dll": "nvtx", "nppc64_12.dll": "npp", "nvfatbin_120_0.dll": "nvfatbin", "nvvm64_40_0.dll": "nvvm",
	} {
		row := OfLibraryFile(file)
		require.NotNil(t, row, file)
		assert.Equal(t, want, row.Name)
	}
	name, _ := cudalib.Parse("nvfatbin_120_0.dll")
	assert.True(t, Fits(name, 12))
	assert.False(t, Fits(name, 13))
}

func TestParse(t *testing.T) {
	parsed, err := Parse([]Name{" CUBLAS-dev\r", "nvcc", `"nvcc"`})
	require.NoError(t, err)
	assert.Equal(t, []Name{"cublas-dev", NVCC}, parsed)
	_, err = Parse([]Name{"nvcc-dev"})
	assert.ErrorContains(t, err, `unknown component "nvcc-dev"`)
}

func TestDependencies(t *testing.T) {
	assert.Equal(t, []string{"nvjitlink", "cusparse", "cublaslt", "cublas"}, LoadFirst("cusolver"))
	assert.Subset(t, WithNeeds("cusolver-dev"), []Name{CuSOLVER, "cublas-dev", "cusparse-dev", NVJitLink, Headers, CRT})
	assert.Equal(t, Name("cusparselt"), OfHeader("cusparseLt.h").Name)
	assert.Equal(t, CuBLAS, OfHeader("cublasLt.h").Name)
}

func TestVersionsInNames(t *testing.T) {
	for typed, want := range map[string]string{
		"cuDNN=9.10":                       "cudnn=9.10",
		"cudnn==9.10.*":                    "cudnn=9.10",
		"cudnn = v9.x\r":                   "cudnn=9",
		"cudnn-dev,nvcc,cudnn=9.10":        "cudnn-dev=9.10, nvcc, cudnn=9.10",
		"cudnn=9,cudnn=9.10.2,cudnn":       "cudnn=9.10.2",
		"nvcc,LIBRARIES,cublas-dev,nccl=2": "nvcc, libraries, nccl=2",
		"cudnn=9.10,cudnn-dev=9.1":         "in two versions",
		"cudnn>=9":                         "is a range",
		"cublas=12":                        "cannot have a version",
		"libraries=12":                     "cannot have a version",
		"cudnn=":                           "does not end in a version",
		"cudnn=latest":                     "does not end in a version",
		"cudn=9":                           "unknown component",
	} {
		var names []Name
		for name := range strings.SplitSeq(typed, ",") {
			names = append(names, Name(name))
		}
		if parsed, err := Parse(names); err != nil {
			assert.ErrorContains(t, err, want, typed)
		} else {
			assert.Equal(t, want, Join(Shorten(parsed)), typed)
		}
	}
	libraries, err := Parse([]Name{Libraries})
	require.NoError(t, err)
	assert.Subset(t, libraries, []Name{"cusparse-dev", "nvrtc-dev", "profiler-api"})
	assert.Subset(t, WithNeeds("cutensornet", "cutensor-dev=2.3"), []Name{"cutensor=2.3", "cutensor-dev=2.3", "cublas-dev"})
	assert.NotContains(t, WithNeeds("cutensornet", "cutensor-dev=2.3"), Name("cutensor"))

	for installed, want := range map[string]bool{"9.10.2.21": true, "9.10": true, "9.10.1": false, "9.1.0": false, "9": false, "": false} {
		assert.Equal(t, want, Name("cudnn=9.10.2").Accepts(installed), installed)
		assert.True(t, CuDNN.Accepts(installed), installed)
	}
}
