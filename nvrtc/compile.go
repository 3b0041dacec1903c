package nvrtc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/rtc"
)

// Options say how to compile. The zero value gives PTX for NVRTC's default architecture.
type Options struct {
	// Device is the GPU to compile for. The output is a cubin if NVRTC knows the GPU, which also suits a driver
	// of an older minor version. Otherwise it is PTX for the highest architecture that NVRTC knows and the GPU runs.
	Device *driver.Device
	// Architecture overrides that choice: "sm_90" or "sm_90a" for a cubin, "compute_90" for PTX alone.
	// So does an -arch among Flags.
	Architecture string
	// Flags are NVRTC's own options, one in each element: "--use_fast_math", "-DN=4", "-I/my/headers".
	// "-dlto" and "-rdc=true" give input for [Compiler.Link].
	// Directories named here are searched before the installation's. The dialect is C++17 unless -std says otherwise.
	Flags []string
	// Headers maps the name in an #include to the header's text.
	Headers map[string]string
	// Names lists the kernels and variables that are not extern "C", as C++ expressions: "scale<float>",
	// "&space::table". Each is instantiated, and has its symbol in [Program.LoweredNames].
	Names []string
	// FileName is what the log calls the source. The default is "kernel.cu".
	FileName string
	// NoCache compiles afresh: it neither reads nor writes the kernel cache, and uses no precompiled header.
	NoCache bool
}

// Compile compiles source, or takes the result from the kernel cache. If the compiler rejects the source, the
// error is an [*Error] with the log, and matches [ErrCompilation] or [ErrInvalidOption].
// Concurrent calls for the same source and options share one compilation. For many sources, [Compiler.CompileAll] is faster.
func (c *Compiler) Compile(source string, options Options) (*Program, error) {
	return c.CompileContext(context.Background(), source, options)
}

// CompileContext is [Compiler.Compile], but fails with an error that matches ctx.Err() once ctx is done.
// NVRTC 12.9 and later stop between two passes, though not while they parse. An older one runs to the end first.
func (c *Compiler) CompileContext(ctx context.Context, source string, options Options) (*Program, error) {
	tasks, err := c.compile(ctx, []string{source}, options)
	if err != nil {
		return nil, err
	}
	return tasks[0].program.forCaller(), tasks[0].err
}

// job holds the arguments of the NVRTC calls that make one compilation.
type job struct {
	source, fileName     string
	headerNames, headers []string
	flags, names         []string
	architecture         string
	createsPCH           bool
}

// newJob checks the options, and turns them into a job. The caller sets job.source.
func (c *Compiler) newJob(options Options) (j job, err error) {
	j = job{fileName: cmp.Or(options.FileName, "kernel.cu"), names: options.Names}
	j.headerNames = slices.Sorted(maps.Keys(options.Headers))
	for _, name := range j.headerNames {
		j.headers = append(j.headers, options.Headers[name])
	}
	texts := slices.Concat([]string{options.FileName, options.Architecture}, options.Flags, options.Names, j.headerNames, j.headers)
	if err := checkText(texts...); err != nil {
		return j, err
	}
	j.architecture, j.flags, err = c.commandLine(options)
	return j, err
}

// checkText refuses a text with a NUL byte, which NVRTC would take for the end of that text.
func checkText(texts ...string) error {
	for _, text := range texts {
		if strings.Contains(text, "\x00") {
			return fmt.Errorf("nvrtc: %w: the text that starts %.40q holds a NUL byte", ErrArgument, text)
		}
	}
	return nil
}

// run compiles j with NVRTC. It neither reads nor writes the kernel cache.
func (c *Compiler) run(ctx context.Context, j job) (*Program, error) {
	c.firstRun.Do(c.protectSignals)
	handle, err := c.api.CreateProgram(j.source, j.fileName, j.headers, j.headerNames)
	if err != nil {
		return nil, err
	}
	stop := c.api.CancelWith(ctx, handle)
	program := &Program{Architecture: j.architecture}
	err = program.build(c.api, handle, j.flags, j.names)
	stop()
	if err == nil && j.createsPCH {
		err = c.api.GetPCHCreateStatus(handle)
	}
	if err := cmp.Or(err, c.api.DestroyProgram(handle)); err != nil {
		if failure, ok := errors.AsType[*Error](err); ok {
			failure.Cause = c.likelyCause(failure.Log)
		}
		return nil, err
	}
	if program.PTX == "" && len(program.Cubin) == 0 && len(program.LTOIR) == 0 {
		return nil, fmt.Errorf("nvrtc: %w: with these flags NVRTC makes no PTX, cubin or LTO IR: leave out -optix-ir", ErrArgument)
	}
	return program, nil
}

func (c *Compiler) commandLine(options Options) (architecture string, flags []string, err error) {
	flags = slices.Clone(options.Flags)
	given := rtc.ParseFlags(flags)
	architecture = given.Last("gpu-architecture")
	if architecture != "" && options.Architecture != "" {
		return "", nil, fmt.Errorf("nvrtc: %w: both Architecture and Flags name an architecture", ErrArgument)
	}
	if c.version.Major < 12 && given.Has("dlink-time-opt") {
		return "", nil, fmt.Errorf("nvrtc: %w: -dlto needs CUDA 12.0 or later, which has nvJitLink to link the result", ErrArgument)
	}
	if architecture == "" {
		architecture = options.Architecture
		if architecture == "" && options.Device != nil {
			architecture, err = c.architectureFor(options.Device)
			if err != nil {
				return "", nil, err
			}
		}
		if architecture != "" {
			flags = append(flags, "--gpu-architecture="+architecture)
		}
	}
	if c.version.Major == 11 && given.Last("std") == "" { // NVRTC 11 defaults to an older dialect than libcu++ needs.
		flags = append(flags, "--std=c++17")
	}
	for _, directory := range c.includePaths {
		flags = append(flags, "--include-path="+directory)
	}
	return architecture, flags, nil
}

func (p *Program) build(api *rtc.API, handle rtc.Program, flags, names []string) error {
	for _, name := range names {
		if err := api.AddNameExpression(handle, name); err != nil {
			return err
		}
	}
	err := api.CompileProgram(handle, flags)
	log, logErr := api.GetProgramLog(handle)
	p.Log = strings.TrimSpace(log)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Log = p.Log
	}
	if err := cmp.Or(err, logErr); err != nil {
		return err
	}
	p.LoweredNames = make(map[string]string, len(names))
	for _, name := range names {
		p.LoweredNames[name], err = api.GetLoweredName(handle, name)
		if err != nil {
			return err
		}
	}
	if rtc.ParseFlags(flags).Has("dlink-time-opt") {
		p.LTOIR, err = api.GetLTOIR(handle)
		return err
	}
	p.PTX, err = api.GetPTX(handle)
	if err == nil && strings.HasPrefix(p.Architecture, "sm_") {
		p.Cubin, err = api.GetCUBIN(handle)
	}
	return err
}
