package install

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

var linux = store.Platform{OS: "linux", Arch: "amd64"}

// project is a directory with a pin.
type project struct {
	*fixture
	dir string
}

func (f *fixture) newProject() project { return project{f, f.t.TempDir()} }

func (p project) tryLock(pin string, source store.Source, upgrade bool) (Locked, error) {
	testenv.WriteFile(p.t, filepath.Join(p.dir, resolve.PinName), pin, 0o644)
	parsed, err := resolve.FindPin(host.Real(), p.dir)
	require.NoError(p.t, err)
	return p.Lock(p.t.Context(), parsed, source, upgrade)
}

// lock returns the lock as it is read back from its file.
func (p project) lock(pin string, source store.Source, upgrade bool) *lockfile.Lock {
	p.t.Helper()
	_, err := p.tryLock(pin, source, upgrade)
	require.NoError(p.t, err)
	lock, err := lockfile.Read(host.Real(), p.dir)
	require.NoError(p.t, err)
	return lock
}

func (f *fixture) installLocked(lock *lockfile.Lock) Plan {
	f.t.Helper()
	plan, err := f.Install(f.t.Context(), resolve.Order{Lock: lock})
	require.NoError(f.t, err)
	toolkit, installed := lock.Toolkit(f.Store)
	require.True(f.t, installed)
	require.Equal(f.t, plan.Toolkit, toolkit)
	return plan
}

func versionIn(lock *lockfile.Lock, name string) string {
	part, _ := findPart(lock.Parts(linux), name)
	return part.Version
}

func (f *fixture) addCuDNN(releases ...string) {
	for _, release := range releases {
		f.mirror.AddVariant("cudnn", release, "cudnn", "cuda12", mirror.File("include/cudnn.h", release))
	}
}

func TestLockChangesAsLittleAsItCan(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "12.4.1").newProject()
	p.addCuDNN("9.10.2", "9.12.0")
	first := p.lock("12\nrequire: nvcc, cudnn", "", false)
	assert.Equal(t, []string{"cuda_cccl", "cuda_cudart", "cuda_nvcc", "cuda_nvrtc", "cudnn", "libcublas"}, store.NamesOf(first.Parts(linux)))
	assert.NotContains(t, first.Text(), p.mirror.Dir)

	site := p.site
	p.site = nil
	result, err := p.tryLock(">=12\nrequire: cudnn, nvcc", "", false)
	require.NoError(t, err, "a lock that fits needs no network")
	assert.False(t, result.Changed)

	p.site = site
	p.mirror.AddToolkit("12.9.1")
	p.addCuDNN("9.14.0")
	p.mirror.Add("12.4.1", "cuda_nvcc", mirror.File("changed", "on the site"))
	assert.Subset(t, p.lock("12\nrequire: nvcc, cudnn, cusparse", "", false).Parts(linux), first.Parts(linux))
	assert.Equal(t, first, p.lock("12\nrequire: nvcc, cudnn", "", false), "what is no longer needed goes")
	for _, c := range []struct {
		pin            string
		upgrade        bool
		release, cudnn string
	}{
		{"12.9\nrequire: cudnn", false, "12.9.1", "9.12.0.7"},
		{"12.4\nrequire: cudnn\ngpu: 7.0", false, "12.4.1", "9.10.2.7"},
		{"12\nrequire: cudnn=9.12", false, "12.4.1", "9.12.0.7"},
		{"12\nrequire: cudnn", true, "12.9.1", "9.14.0.7"},
	} {
		lock := p.lock(c.pin, "", c.upgrade)
		assert.Equal(t, [2]string{c.release, c.cudnn}, [2]string{lock.Release, versionIn(lock, "cudnn")}, c.pin)
	}
}

func TestLockMendsADamagedFile(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "12.4.1").newProject()
	first := p.lock("12", "", false)
	p.mirror.AddToolkit("12.9.1")
	for _, text := range []string{
		"<<<<<<< ours\n" + first.Text() + "=======\n>>>>>>> theirs\n",
		strings.Replace(first.Text()[:len(first.Text())-20], first.Parts(linux)[0].SHA256, strings.Repeat("0", 64), 1),
	} {
		testenv.WriteFile(t, first.File, text, 0o644)
		assert.Equal(t, first, p.lock("12", "", false))
	}
	testenv.WriteFile(t, first.File, strings.Replace(first.Text(), "release 12.4.1", "release 12.4.7", 1), 0o644)
	assert.Equal(t, first, p.lock("12.4", "", false))
	testenv.WriteFile(t, first.File, "format 2\n", 0o644)
	_, err := p.tryLock("12", "", true)
	require.ErrorIs(t, err, lockfile.ErrNewer)
}

func TestLockCoversEveryPlatform(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "12.4.1").newProject()
	p.addCuDNN("9.14.0")
	for _, other := range []string{"windows-x86_64", "windows-arm64"} {
		p.mirror.For(other).AddToolkit("12.4.1")
	}
	p.mirror.For("windows-x86_64").Add("12.4.1", visualStudioEntry, mirror.File(visualStudioEntry+"/MSBuildExtensions/CUDA.props", "rules"))
	p.mirror.For("windows-arm64").Add("12.4.1", "cuda_cudart", mirror.File("lib/cudart.lib", "a"), mirror.File("bin/arm64/cudart64_12.dll", "b"))
	lock := p.lock("12.4", "", false)
	require.Len(t, lock.Sections, 3)
	for arch, file := range map[string]string{"amd64": "extras/visual_studio_integration/MSBuildExtensions/CUDA.props", "arm64": "lib/arm64/cudart.lib"} {
		teammate := fixtureAt(t, t.TempDir(), p.address)
		teammate.platform = store.Platform{OS: "windows", Arch: arch}
		plan, err := teammate.Install(t.Context(), resolve.Order{Lock: lock})
		require.NoError(t, err)
		assert.Contains(t, contents(t, plan.Toolkit.Dir), file)
	}

	onlyLinux := project{newFixture(t, "12.4.1"), p.dir}
	assert.Len(t, onlyLinux.lock("12.4\nrequire: nvcc", "", false).Sections, 3, "a mirror of one platform does not drop the others")

	result, err := p.tryLock("12.4\nrequire: cudnn", "", false)
	require.NoError(t, err)
	assert.Len(t, result.Lock.Sections, 1)
	require.Len(t, result.Warnings, 2)
	assert.Regexp(t, "^windows-amd64 is left out: .*cuDNN", result.Warnings[0])
}

func TestInstallFromALock(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "12.4.1").newProject()
	lock := p.lock("12", "", false)
	p.serve(func(_ http.ResponseWriter, r *http.Request) bool { return !assert.Contains(t, r.URL.Path, ".tar.xz") })
	_, installed := lock.Toolkit(p.Store)
	assert.False(t, installed)
	dir := p.installLocked(lock).Toolkit.Dir
	require.NoError(t, os.Truncate(dir+"/"+store.ReceiptFile, 0))
	assert.Len(t, p.installLocked(lock).Downloads, 4)
	site := p.site
	p.site = nil
	assert.False(t, p.installLocked(lock).AddsFiles())
	_, err := p.Install(t.Context(), resolve.Order{Lock: lock, Source: store.CondaForge})
	require.ErrorContains(t, err, "cuda-env lock --from conda-forge")

	_, err = p.Install(t.Context(), resolve.Order{Lock: lock, Require: []component.Name{"nvcc", "cublas"}})
	require.ErrorContains(t, err, "it has no cublas")
	library := *p.Installer
	library.InLibrary = true
	for _, order := range []resolve.Order{request("", "cublas"), request("", "cuda_opencl"), fromConda("")} {
		order.Lock = lock
		_, err = library.Install(t.Context(), order)
		require.ErrorContains(t, err, lock.File)
		assert.NotRegexp(t, `cuda-env | --`, err)
	}
	_, err = p.Install(t.Context(), resolve.Order{Lock: lock, Require: []component.Name{"nvcc"}})
	require.NoError(t, err)

	p.site = site
	lock.Sections[0].Parts[0].SHA256 = strings.Repeat("0", 64)
	_, err = p.Install(t.Context(), resolve.Order{Lock: lock})
	require.ErrorIs(t, err, fetch.ErrMismatch, "the installed toolkit does not pass for other bytes")
	require.ErrorContains(t, err, "run: cuda-env lock --upgrade")
	p.requireNoLeftovers()
}

func TestALockAcceptsAToolkitOfFormat1(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "12.4.1").newProject()
	dir, lock := oldNVIDIAToolkit(p.fixture), p.lock("12", "", false)
	old, err := tree.Open(dir)
	require.NoError(t, err)
	for i, part := range lock.Parts(linux) { // The xz encoder may change, so take the checksums from the old receipt.
		lock.Sections[0].Parts[i].SHA256 = old.Parts[slices.IndexFunc(old.Parts, func(p tree.Part) bool { return p.Name == part.Name })].SHA256
	}
	p.site = nil
	assert.Equal(t, dir, p.installLocked(lock).Toolkit.Dir)
}

func TestTwoCondaLocksInOneStore(t *testing.T) {
	useFakeConda(t)
	f := newFixture(t)
	p := f.newProject()
	first := p.lock("12.4\nrequire: nvcc", store.CondaForge, false)
	assert.Len(t, first.Sections, 3)
	t.Setenv("BUILD", "2")
	assert.Subset(t, p.lock("12.4\nrequire: nvcc, cublas", "", false).Parts(linux), first.Parts(linux))
	assert.Equal(t, first, p.lock("12.4\nrequire: nvcc", "", false))
	second := p.lock("12.4\nrequire: nvcc", "", true)

	for range 2 {
		assert.Contains(t, contents(t, f.installLocked(first).Toolkit.Dir), "conda-meta/libgcc-9-1.json")
		assert.Contains(t, contents(t, f.installLocked(second).Toolkit.Dir), "conda-meta/libgcc-9-2.json")
		t.Setenv("PATH", "") // The store has it all now.
	}

	useFakeConda(t)
	first.Sections[0].Parts[0].SHA256 = strings.Repeat("f", 64)
	_, err := f.Install(t.Context(), resolve.Order{Lock: first})
	require.ErrorIs(t, err, fetch.ErrMismatch)
}

// With the fake conda alone on PATH, the machine has no g++.
func TestHostCompilerBesideNVIDIAsToolkit(t *testing.T) {
	p, order := newFixture(t, "12.4.1").newProject(), request("12.4", "gxx")
	t.Setenv("PATH", "")
	_, err := p.Install(t.Context(), order)
	require.ErrorContains(t, err, "gxx: it comes from conda-forge")
	assert.Nil(t, p.visible())

	useFakeConda(t)
	order.Lock = p.lock("12.4\nrequire: gxx", "", false)
	t.Setenv("BUILD", "2")
	plan, err := p.Install(t.Context(), order)
	require.NoError(t, err)
	whole := withoutReceipt(contents(t, plan.Compiler))
	assert.Contains(t, whole, "conda-meta/gxx_impl_linux-64-13-1.json")
	assert.Contains(t, p.visible(), "include/cuda_nvcc.h")
	assert.False(t, p.install("12.4", "gxx").AddsFiles())
	for _, lost := range []string{"include/libgcc.h", store.ReceiptFile} {
		require.NoError(t, os.Truncate(filepath.Join(plan.Compiler, lost), 0))
		assert.True(t, p.install("12.4", "gxx").Repairs)
		assert.Equal(t, whole, withoutReceipt(contents(t, plan.Compiler)))
	}

	first := order.Lock
	order.Lock = p.lock("12.4\nrequire: gxx", "", true)
	assert.Equal(t, []string{}, order.Lock.CompilerDirs(p.Store))
	upgraded, err := p.Install(t.Context(), order)
	require.NoError(t, err)
	assert.Equal(t, []string{upgraded.Compiler}, order.Lock.CompilerDirs(p.Store))
	assert.Equal(t, []string{plan.Compiler}, first.CompilerDirs(p.Store))
	removals, err := p.Uninstall(t.Context(), "gxx", "")
	require.NoError(t, err)
	assert.Len(t, removals, 2)
	assert.NoDirExists(t, plan.Compiler)
	assert.NotNil(t, p.visible())
}
