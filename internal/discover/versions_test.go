package discover_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

const toolkits = "/home/user/.local/share/cuda-env/toolkits/"

// stored is a toolkit in the store. Its name is RELEASE-SOURCE.
func stored(name string) (root, lines string) {
	root = toolkits + name + "-linux-amd64"
	return root, sketch.Installer(root, name[:4]) + "env HOME=/home/user\nfile cuda-env.json"
}

func search(t *testing.T, query discover.Query, parts ...string) (*discover.Installation, error) {
	t.Helper()
	query.Machine = sketch.Machine(t, "linux", parts...)
	result, err := discover.Find(query)
	require.NotNil(t, result, err)
	return result.Chosen, err
}

func TestAPatchNumberExcludesOnlyAKnownOtherPatch(t *testing.T) {
	t.Parallel()
	_, inStore := stored("12.4.1-nvidia")
	system := sketch.Installer("/usr/local/cuda", "12.4")
	versionFile := func(release string) string {
		return system + "file version.json\n| {\n| \"cuda\" : {\n| \"version\" : \"" + release + "\"\n| },\n" +
			"| \"cuda_cccl\" : { \"version\" : \"12.4.3\" }\n| }"
	}
	conda := sketch.Conda("/env", "12.4") + "env CONDA_PREFIX=/env\n"
	for name, c := range map[string]struct{ machine, release string }{
		"the store":                  {inStore, "12.4.1"},
		"version.json":               {versionFile("12.4.1"), "12.4.1"},
		"conda's metapackage":        {conda + "file conda-meta/cuda-toolkit-12.4.1-h7428d3b_0.json", "12.4.1"},
		"pip's metapackage":          {sketch.Wheels("/venv", "12.4") + "env VIRTUAL_ENV=/venv\ndir " + site + "/cuda_toolkit-12.4.1.dist-info", "12.4.1"},
		"nothing states it":          {system, "12.4"},
		"conda without metapackage":  {conda, "12.4"},
		"a date in version.json":     {versionFile("12.4.20240301"), "12.4"},
		"another release's leftover": {versionFile("12.2.1"), "12.4"},
	} {
		in, err := search(t, discover.Query{Version: "12.4.1"}, c.machine)
		require.NoError(t, err, name)
		assert.Equal(t, c.release, in.Release(), name)
		_, err = search(t, discover.Query{Version: "12.4.0"}, c.machine)
		if c.release == "12.4" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, "it is 12.4.1, not 12.4.0", name)
		}
	}
}

func TestOnlyTheLockedToolkitIsChosen(t *testing.T) {
	t.Parallel()
	root, locked := stored("12.9.0-nvidia")
	_, newer := stored("12.9.1-nvidia")
	others := []string{cuda12, "env CUDA_HOME=/usr/local/cuda", newer}
	query := discover.Query{Locked: root}

	in, err := search(t, query, append(others, locked)...)
	require.NoError(t, err)
	assert.Equal(t, []string{root, discover.SourceStore}, []string{in.Root, in.Source})

	unfinished := sketch.Installer(root, "12.9")
	for _, state := range []string{"", unfinished} {
		_, err = search(t, query, append(others, state)...)
		require.ErrorIs(t, err, discover.ErrNotFound)
		assert.ErrorContains(t, err, "run: cuda-env install")
	}

	query.Machine = sketch.Machine(t, "linux", others...)
	result, err := discover.FindAll(query)
	require.ErrorIs(t, err, discover.ErrNotFound)
	assert.Equal(t, "it is not the locked toolkit", result.Candidates[0].Verdict)
}

// cudnnAt is cuDNN 9.minor.2 for CUDA 12, below a prefix.
func cudnnAt(prefix string, minor int) string {
	return strings.ReplaceAll(cudnn(prefix+"/lib", 12), "9.10.2", fmt.Sprintf("9.%d.2", minor)) + "\n" + cudnnHeaders(prefix+"/include", 9, minor)
}

func TestAnAddOnIsChosenByVersionAndByGPU(t *testing.T) {
	t.Parallel()
	newest := []string{cuda12, cudnnAt("/new", 14), "env CUDNN_PATH=/new"}
	both := append(slices.Clone(newest), cudnnAt("/opt/cudnn", 10))
	volta := []compat.GPU{{Capability: compat.FromNumber(70)}}
	for _, c := range []struct {
		name    component.Name
		gpus    []compat.GPU
		version string
		reason  string // Why the newest alone will not do.
	}{
		{"cudnn", nil, "9.14.2", ""},
		{"cudnn=9", nil, "9.14.2", ""},
		{"cudnn-dev=9.10", nil, "9.10.2", "is not version 9.10"},
		{"cudnn", volta, "9.10.2", "it does not run on compute capability 7.0"},
	} {
		query := discover.Query{Require: []component.Name{c.name}, GPUs: c.gpus}
		in, err := search(t, query, both...)
		require.NoError(t, err, c)
		assert.Equal(t, c.version, in.AddOns[0].Version, c)
		assert.True(t, in.Has(c.name) && in.Has("cudnn") && !in.Has("cudnn=8"), c)
		library, _ := in.Library("cudnn")
		assert.Equal(t, in.AddOns[0].Library, library, c)
		if c.reason != "" {
			assert.Contains(t, in.WarningTexts()[0], "CUDNN_PATH was ignored", c)
			_, err = search(t, query, newest...)
			assert.ErrorContains(t, err, c.reason, c)
			assert.ErrorContains(t, err, `sudo apt install "libcudnn9-cuda-12=9.10.*"`, c)
		}
	}
}

func TestTheListedAddOnIsTheOneThatLookupsGive(t *testing.T) {
	t.Parallel()
	volta := discover.Query{GPUs: []compat.GPU{{Capability: compat.FromNumber(70)}}}
	in, err := search(t, volta, cuda12, cudnnAt("/new", 14), "env CUDNN_PATH=/new", cudnnAt("/opt/cudnn", 10))
	require.NoError(t, err)
	library, err := in.Library("cudnn")
	require.NoError(t, err)
	listed := in.FindAddOns(true)
	require.Len(t, listed, 1)
	assert.Equal(t, library, listed[0].Library)

	in, err = search(t, volta, cuda12, strings.ReplaceAll(cudnn("/usr/local/cuda/targets/x86_64-linux/lib", 12), "9.10.2", "9.14.2"))
	require.NoError(t, err)
	_, err = in.Library("cudnn")
	require.Error(t, err)
	assert.False(t, in.Has("cudnn"))
}

func TestTwoVersionsOfAnAddOnInOneStore(t *testing.T) {
	t.Parallel()
	older, first := stored("12.9.0-nvidia")
	newer, second := stored("12.9.1-nvidia")
	target := "/targets/x86_64-linux"
	machine := []string{first, cudnnAt(older+target, 10), second, cudnnAt(newer+target, 14)}
	for name, root := range map[component.Name]string{"cudnn-dev=9.10": older, "cudnn-dev=9.14": newer} {
		in, err := search(t, discover.Query{Require: []component.Name{name}}, machine...)
		require.NoError(t, err)
		assert.Equal(t, root, in.Root)
		assert.Empty(t, in.Warnings)
	}
}

func TestAnAddOnForALaterMinorIsUsedWithAWarning(t *testing.T) {
	t.Parallel()
	query := discover.Query{Require: []component.Name{"cusparselt"}}
	copy := "binary /usr/local/cuda/targets/x86_64-linux/lib/libcusparseLt.so.0.7.1"
	in, err := search(t, query, sketch.Installer("/usr/local/cuda", "12.4"), copy)
	require.NoError(t, err)
	assert.Contains(t, in.WarningTexts()[0], "needs a later CUDA release")
	_, err = search(t, query, sketch.Installer("/usr/local/cuda", "11.8"), copy)
	assert.ErrorContains(t, err, "it needs CUDA >=12.8,<13, not 11.8")
}

func TestHeadersAreAdvisedForTheInstalledSeries(t *testing.T) {
	t.Parallel()
	_, err := find(t, "linux", "cudnn-dev", cuda12, "binary "+multiarch+"/libcudnn.so.8.9.7")
	assert.ErrorContains(t, err, "cudnn-dev=8")
}

func TestLoadOrderHasPartsOfCuDNNThatNoTableLists(t *testing.T) {
	t.Parallel()
	parts := []string{cuda12, "env CUDNN_PATH=/c", "binary /c/lib/libcudnn.so.9", "file /c/lib/libcudnn_ops_static.a", "binary /c/lib/libcudnn_ops_infer.so.8"}
	for name := range strings.FieldsSeq("adv ext graph ops yet_unheard_of") {
		parts = append(parts, "binary /c/lib/libcudnn_"+name+".so.9")
	}
	in, err := find(t, "linux", "cudnn", parts...)
	require.NoError(t, err)
	files, err := in.LoadOrder("cudnn")
	require.NoError(t, err)
	var order []string
	for _, file := range files {
		order = append(order, discover.LibraryStem(path.Base(file)))
	}
	assert.Equal(t, strings.Fields("nvrtc-builtins nvrtc cudnn_graph cudnn_ops cudnn_adv cudnn_ext cudnn_yet_unheard_of cudnn"), order)
}

func TestWindowsOnArm(t *testing.T) {
	t.Parallel()
	toolkit := strings.ReplaceAll(sketch.Windows(`C:\cuda`, "13.5"), "x64", "arm64")
	text := strings.Replace(sketch.Snapshot("windows", toolkit, `env CUDA_PATH=C:\cuda`), "arch amd64", "arch arm64", 1)
	machine, err := fakefs.Read(strings.NewReader(text))
	require.NoError(t, err)
	result, err := discover.Find(discover.Query{Machine: host.Unseal(machine)})
	require.NoError(t, err)
	assert.Equal(t, []string{`C:\cuda\bin\arm64`}, result.Chosen.LibraryPaths)
	assert.Equal(t, []string{`C:\cuda\lib\arm64`}, result.Chosen.StubPaths)
}

func TestNsightSystemsIsItsRealProgram(t *testing.T) {
	t.Parallel()
	in, err := find(t, "linux", "nsight-systems", cuda12, "script bin/nsys", "binary nsight-systems/2025.1.3/bin/nsys")
	require.NoError(t, err)
	file, _ := in.Tool("nsys")
	assert.Equal(t, "/usr/local/cuda/nsight-systems/2025.1.3/bin/nsys", file)
}

func TestALibrarysMessagesNeverNameTheCommand(t *testing.T) {
	t.Parallel()
	query := discover.Query{InLibrary: true, Advise: func() string { return "run: cuda-env install" }}
	_, nothing := search(t, query)
	in, err := search(t, query, "env CUDA_HOME=/c", "binary /c/lib64/libcudart.so.12.4.127")
	require.NoError(t, err)
	_, noLibrary := in.Library("cublas")
	_, noAddOn := in.Header("cudnn.h")
	for _, text := range []string{nothing.Error(), in.WarningTexts()[0], in.CheckHeaders().Error(), noLibrary.Error(), noAddOn.Error()} {
		assert.NotContains(t, text, "cuda-env")
		assert.Contains(t, text, "NVIDIA's CUDA Toolkit")
		assert.Contains(t, text, "https://developer.nvidia.com/cuda-")
	}
}

func TestASearchNeverChangesWhatAnotherStepSaw(t *testing.T) {
	t.Parallel()
	var seen *discover.Installation
	query := discover.Query{Require: []component.Name{"cudnn"}, Accept: func(in *discover.Installation) error { seen = in; return nil }}
	query.Machine = sketch.Machine(t, "linux", cuda12, cudnnAt("/opt/cudnn", 10), "env CUDA_HOME=/gone")
	result, err := discover.Find(query)
	require.NoError(t, err)
	assert.Len(t, result.Chosen.Warnings, 1)
	assert.Empty(t, seen.Warnings)
	traced := result.Trace[len(result.Trace)-1].Installations[0]
	assert.Contains(t, result.Chosen.Libraries, "cudnn")
	assert.NotContains(t, traced.Libraries, "cudnn")
}

func TestAnotherMajorsCuDNNInsideTheToolkitIsNoComponent(t *testing.T) {
	t.Parallel()
	for major, want := range map[int]bool{12: true, 0: true, 13: false} {
		in, err := find(t, "linux", "", cuda12, cudnn(cuda12Lib, major), cudnnHeaders(cuda12Include, 9, 10))
		require.NoError(t, err)
		assert.Equal(t, []bool{want, want}, []bool{in.Has("cudnn"), in.Has("cudnn-dev")}, major)
	}
}

func TestAVersionThatCannotRunOnTheGPUIsNotAdvised(t *testing.T) {
	t.Parallel()
	query := discover.Query{Require: []component.Name{"cudnn-dev=9.14"}, GPUs: []compat.GPU{{Capability: compat.FromNumber(70)}}}
	_, err := search(t, query, cuda12)
	require.ErrorContains(t, err, "Ask for cudnn-dev=9.10 instead of cudnn-dev=9.14")
	assert.NotContains(t, err.Error(), "apt install")
}
