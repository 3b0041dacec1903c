package compute

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/lazy"

	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

var (
	// openCLLibraries matches the loader, the known drivers and their compilers.
	openCLLibraries = lazy.Regexp(`(?i)opencl|ocl|llvm|clang|igdrcl|libigc|comgr`)
	// plainOpenCLOption matches the options that name no file.
	plainOpenCLOption = lazy.Regexp(`^(?:\s*(?:-cl-[\w-]+(?:=[\w.]+)?|-w|-Werror|-O\d))+$`)
	// addsOptions matches a variable such as POCL_EXTRA_BUILD_FLAGS or AMD_OCL_BUILD_OPTIONS.
	addsOptions = lazy.Regexp(`^\w*(?:FLAGS|OPTIONS|Options)\w*=.`)
)

// buildCached looks in the kernel cache, and stores what it had to compile.
func (e *openCLEngine) buildCached(unit unit, input *openCLInput, noCache bool) (module, error) {
	cache, key := jitcache.Default(), e.cacheInput(unit, input.macros)
	var before jitcache.Fingerprint
	var err error
	if key != nil {
		before, err = key.Fingerprint()
	}
	if before.HeaderBytes > 0 { // A driver's own cache may go by the source alone, and miss a changed header.
		input.comments += fmt.Sprintf("// %x\n", before.Headers)
	}
	useCache := cache != nil && !noCache && key != nil && err == nil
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
		parts, saveErr := built.save()
		if after, err := key.Fingerprint(); saveErr == nil && err == nil && after == before {
			cache.Put(before.Key, parts...)
		}
	}
	return built, nil
}

// cacheInput returns nil if the result may depend on something that the key cannot cover.
func (e *openCLEngine) cacheInput(unit unit, macros string) *jitcache.Input {
	variables := jitcache.Variables("POCL_", "OCL_", "AMD_OCL_", "IGC_", "RUSTICL_", "CLOVER_", "CL_CONFIG_")
	if e.identity == "" || slices.ContainsFunc(variables, addsOptions().MatchString) {
		return nil
	}
	input := &jitcache.Input{
		Settings:    append([]string{e.identity, unit.options}, variables...),
		Sources:     []jitcache.Source{{Text: macros}, {Text: unit.text}},
		IncludeDirs: []string{"."}, // Some drivers search the working directory.
	}
	for _, option := range unit.optionList() {
		if directory, found := strings.CutPrefix(option, "-I"); found {
			input.IncludeDirs = append(input.IncludeDirs, directory)
		} else if !strings.HasPrefix(option, "-D") && !plainOpenCLOption().MatchString(option) {
			return nil
		}
	}
	return input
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
	var err error
	if m.program, err = e.cl.Load(e.context, e.device, []byte(parts[0]), options); err != nil {
		return nil
	}
	return m
}
