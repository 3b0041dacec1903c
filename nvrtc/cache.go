package nvrtc

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/lazy"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

var (
	compilerLibraries = lazy.Regexp(`(?i)nvrtc`) // NVRTC and its builtins.
	// ptxasReadsFiles matches options of ptxas that name a file.
	ptxasReadsFiles = lazy.Regexp(`[./\\@]|-optf|-file|-controls`)
)

// compileCached looks in the kernel cache, and stores what it had to compile.
func (c *Compiler) compileCached(ctx context.Context, j job, noCache bool) (*Program, error) {
	cache := jitcache.Default()
	var input *jitcache.Input
	var before jitcache.Fingerprint
	var err error
	if cache != nil && !noCache {
		if input = c.cacheInput(j); input != nil {
			before, err = input.Fingerprint()
		}
	}
	if input == nil || err != nil {
		program, _, err := c.run(ctx, j)
		return program, err
	}
	if program := j.decode(cache.Get(before.Key)); program != nil {
		return program, nil
	}
	unchanged := func() bool {
		after, err := input.Fingerprint()
		return err == nil && after == before
	}
	program, err := c.runWithPCH(ctx, j, cache, before)
	if !unchanged() { // There is no telling which state of the headers NVRTC read.
		c.precompiled.forget(before.Headers)
	} else if err == nil {
		cache.Put(before.Key, j.encode(program)...)
	}
	return program, err
}

// compilerVariables returns the settings in the environment that NVRTC reads.
func compilerVariables() []string {
	return jitcache.Variables("NVRTC", "NVVM_", "LIBNVVM_", "NV_NVVM_", "EDG_")
}

// cacheInput returns nil if the result may depend on something that the key cannot cover.
func (c *Compiler) cacheInput(j job) *jitcache.Input {
	variables := compilerVariables()
	addsFlags := func(setting string) bool {
		return strings.Contains(setting, "_FLAGS=") && !strings.HasSuffix(setting, "_FLAGS=")
	}
	if c.identity == "" || slices.ContainsFunc(variables, addsFlags) { // Such as NVRTC_APPEND_FLAGS.
		return nil
	}
	input := &jitcache.Input{Settings: []string{c.identity, fmt.Sprintf("%q %q %q", j.flags, j.names, variables)}}
	var fromFlags strings.Builder // What the options amount to, as source.
	flags := parseFlags(j.flags)
	for _, f := range flags {
		switch f.name {
		case "include-path":
			input.IncludeDirs = append(input.IncludeDirs, f.value, strings.Trim(f.value, `"`))
		case "pre-include":
			fmt.Fprintf(&fromFlags, "#include \"%s\"\n", strings.Trim(f.value, `"`))
		case "define-macro":
			fmt.Fprintf(&fromFlags, "#define %s\n\n", strings.Replace(f.value, "=", " ", 1))
		case "ptxas-options":
			if ptxasReadsFiles().MatchString(f.value) {
				return nil
			}
		case "":
			return nil
		}
	}
	input.IncludeDirs = slices.Compact(input.IncludeDirs)
	if flags.recordsPaths() {
		dir, err := os.Getwd()
		if err != nil {
			return nil
		}
		input.Settings = append(input.Settings, dir)
	}
	input.Sources = []jitcache.Source{
		{Name: j.fileName, Text: j.source},
		{Name: j.fileName, Text: fromFlags.String()}, {Name: "options", Text: fromFlags.String()}, // Beside the source, or in the working directory.
	}
	for i, name := range j.headerNames {
		input.Sources = append(input.Sources, jitcache.Source{Name: name, Text: j.headers[i]})
	}
	return input
}

func (j job) encode(p *Program) []string {
	parts := []string{p.PTX, string(p.Cubin), p.Log}
	for _, name := range j.names {
		parts = append(parts, p.LoweredNames[name])
	}
	return parts
}

func (j job) decode(parts []string) *Program {
	if len(parts) != 3+len(j.names) {
		return nil
	}
	p := &Program{PTX: parts[0], Log: parts[2], Architecture: j.architecture, LoweredNames: map[string]string{}, Cached: true}
	if parts[1] != "" {
		p.Cubin = []byte(parts[1])
	}
	for i, name := range j.names {
		p.LoweredNames[name] = parts[3+i]
	}
	return p
}
