package compute

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

var (
	// openCLLibraries holds parts of the file names of the loader, the known drivers and their compilers.
	openCLLibraries = []string{"opencl", "ocl", "llvm", "clang", "igdrcl", "libigc", "comgr"}
	// plainOpenCLOption matches the options that name no file.
	plainOpenCLOption = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\s*(?:-cl-[\w-]+(?:=[\w.]+)?|-w|-Werror|-O\d))+$`)
	})
	// addsOptions matches a variable such as POCL_EXTRA_BUILD_FLAGS or AMD_OCL_BUILD_OPTIONS.
	addsOptions = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\w*(?:FLAGS|OPTIONS|Options)\w*=.`)
	})
)

// buildCached looks in the kernel cache, and stores what it had to compile.
func (e *openCLEngine) buildCached(unit unit, input *openCLInput, noCache bool) (module, error) {
	before := e.fingerprint(unit)
	// The OpenCL driver has a cache of its own, whose key may be only the source text. It would then return old code after
	// a header has changed. So we add a comment with the digest of the headers to the source, or with a random text
	// if we cannot tell which headers it reads.
	if before == nil {
		input.comments += fmt.Sprintf("// %s\n", rand.Text())
	} else if len(before.Headers.Files) > 0 {
		input.comments += fmt.Sprintf("// %x\n", before.Headers.Digest)
	}
	cache := jitcache.Default()
	useCache := cache != nil && !noCache && before != nil && e.identity != ""
	if useCache {
		if loaded := e.load(cache.Get(before.Key), input.options()); loaded != nil {
			return loaded, nil
		}
	}
	built, err := e.compile(input.source(unit.text), input.options())
	if err != nil {
		return nil, err
	}
	if useCache {
		parts, err := built.save()
		if err == nil && before.Equal(e.fingerprint(unit)) {
			cache.Put(before.Key, parts...)
		}
	}
	return built, nil
}

// fingerprint returns the unit's cache key and the state of its headers. It returns nil if the build cannot be cached,
// as when an option or an environment variable may name a file that we do not read.
func (e *openCLEngine) fingerprint(unit unit) *jitcache.Fingerprint {
	variables := jitcache.Variables("POCL_", "OCL_", "AMD_OCL_", "IGC_", "RUSTICL_", "CLOVER_", "CL_CONFIG_")
	if slices.ContainsFunc(variables, addsOptions().MatchString) {
		return nil
	}
	input := jitcache.Input{
		Settings:    append([]string{e.identity, unit.options}, variables...),
		IncludeDirs: []string{"."}, // Some drivers search the working directory.
	}
	for _, option := range unit.optionList() {
		if directory, found := strings.CutPrefix(option, "-I"); found {
			input.IncludeDirs = append(input.IncludeDirs, directory)
		} else if macro, found := strings.CutPrefix(option, "-D"); found {
			input.Others = append(input.Others, jitcache.Source{Text: macroDefinition(macro)})
		} else if !plainOpenCLOption().MatchString(option) {
			return nil
		}
	}
	return input.Fingerprints(unit.text)[0]
}

// save returns the parts of a cache entry: the binary, and the parameters of each kernel.
func (m *openCLModule) save() ([]string, error) {
	cl := m.engine.cl
	binary, names, err := cl.Binary(m.program)
	if err != nil {
		return nil, err
	}
	parameters := map[string][]opencl.Parameter{}
	for _, name := range names {
		kernel, err := cl.CreateKernel(m.program, name)
		if err != nil {
			return nil, err
		}
		parameters[name], err = cl.Parameters(kernel)
		if err := cmp.Or(err, cl.ReleaseKernel(kernel)); err != nil {
			return nil, err
		}
	}
	described, err := json.Marshal(parameters)
	return []string{string(binary), string(described)}, err
}

// load returns nil for no entry, and for one that the driver refuses.
func (e *openCLEngine) load(parts []string, options string) *openCLModule {
	m := &openCLModule{engine: e, functions: map[string]*openCLFunction{}}
	if len(parts) != 2 || json.Unmarshal([]byte(parts[1]), &m.parameters) != nil {
		return nil
	}
	program, err := e.cl.Load(e.context, e.device, []byte(parts[0]), options)
	if err != nil {
		return nil
	}
	m.program = program
	return m
}
