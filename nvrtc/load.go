package nvrtc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/batch"
	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// Modules is a list of programs that are loaded into a context. [LoadAll] makes one. Any goroutine may use it.
type Modules struct {
	programs []loadedProgram
	modules  []*driver.Module // The distinct modules of the programs, for Close.
}

type loadedProgram struct {
	module       *driver.Module
	suffix       string // In a shared module, the program's kernel "k" is called "k" + suffix. Otherwise empty.
	loweredNames map[string]string
}

// LoadAll loads programs into a context. Those that [Compiler.CompileAll] compiled together share one module, unless their code
// uses a variable. So each program behaves as if its [Program.Image] had been loaded alone. If one fails, none stays loaded,
// and the error is a [*SourceError] with its index.
func LoadAll(context *driver.Context, programs []*Program) (*Modules, error) {
	all := &Modules{}
	shared := map[jitcache.Digest]*driver.Module{}
	for i, program := range programs {
		if err := all.load(context, program, shared); err != nil {
			return nil, errors.Join(&SourceError{Index: i, Err: err}, all.Close())
		}
	}
	return all, nil
}

func (m *Modules) load(context *driver.Context, program *Program, shared map[jitcache.Digest]*driver.Module) error {
	switch {
	case program == nil:
		return fmt.Errorf("nvrtc: %w: the program is nil", ErrArgument)
	case len(program.LTOIR) > 0:
		return fmt.Errorf("nvrtc: %w: the program was compiled with -dlto: load the result of Compiler.Link", ErrArgument)
	}
	loaded := loadedProgram{loweredNames: maps.Clone(program.LoweredNames)}
	code := program
	isShared := program.canShareModule()
	if isShared {
		code = &Program{PTX: program.shared.ptx, Cubin: program.shared.cubin}
		loaded.module, loaded.suffix = shared[program.shared.key], batch.Suffix(program.index)
	}
	if loaded.module == nil {
		module, err := context.LoadModule(code.Image())
		if err != nil {
			return err
		}
		loaded.module = module
		m.modules = append(m.modules, module)
	}
	if isShared {
		shared[program.shared.key] = loaded.module
	}
	m.programs = append(m.programs, loaded)
	return nil
}

// Function returns a kernel of the program at index. The name is that of an extern "C" kernel, or one of [Options.Names].
func (m *Modules) Function(index int, name string) (*driver.Function, error) {
	module := m.Module(index)
	if module == nil {
		return nil, fmt.Errorf("nvrtc: %w: no program was loaded at index %d", ErrArgument, index)
	}
	program := m.programs[index]
	function, err := module.Function(cmp.Or(program.loweredNames[name], name+program.suffix))
	if program.suffix != "" && errors.Is(err, driver.ErrNotFound) {
		// A kernel that a header defines has no suffix. If this lookup fails too, its error shows the name as the caller wrote it.
		return module.Function(name)
	}
	return function, err
}

// Module returns the module that holds the program at index, for [driver.Global]. It is nil if there is no such program.
// Other programs may share it, so get kernels from [Modules.Function], and do not close it.
func (m *Modules) Module(index int) *driver.Module {
	if m == nil || index < 0 || index >= len(m.programs) {
		return nil
	}
	return m.programs[index].module
}

// Close waits for the context's queued work, and unloads the programs. Closing the context does that too.
func (m *Modules) Close() error {
	if m == nil {
		return driver.ErrClosed
	}
	var err error
	for _, module := range m.modules {
		err = cmp.Or(err, module.Close())
	}
	return err
}
