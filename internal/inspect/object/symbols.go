package object

import (
	"debug/elf"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Import is a symbol that an ELF file must get from a library.
type Import struct {
	Name    string
	Library string // The soname, if the symbol has a version, as all of NVIDIA's do.
}

// Imports returns the symbols that an ELF file cannot do without.
func Imports(path string) ([]Import, error) {
	symbols, err := dynamicSymbols(path)
	var imports []Import
	for _, s := range symbols {
		if s.Section == elf.SHN_UNDEF && elf.ST_BIND(s.Info) != elf.STB_WEAK {
			imports = append(imports, Import{s.Name, s.Library})
		}
	}
	return imports, err
}

// Exports returns the names of the symbols that an ELF library defines.
func Exports(path string) (map[string]bool, error) {
	symbols, err := dynamicSymbols(path)
	exports := make(map[string]bool, len(symbols))
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			exports[s.Name] = true
		}
	}
	return exports, err
}

func dynamicSymbols(path string) ([]elf.Symbol, error) {
	file, _, err := binfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return guarded(func() ([]elf.Symbol, error) {
		f, err := elf.NewFile(file)
		if err != nil {
			return nil, err
		}
		return f.DynamicSymbols()
	})
}
