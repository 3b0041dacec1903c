package compute

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSourceSize is far above any real kernel, and keeps a wrong file from filling the memory.
const maxSourceSize = 64 << 20

// Program is the source of one or more kernels. It may give either language or both: a device takes its own.
type Program struct {
	CUDA   Source // CUDA C++.
	OpenCL Source // OpenCL C.
	// Options go to either compiler, one option in each element. Both know "-DNAME=value" and "-Idirectory".
	Options []string
	// NoCache builds afresh, and keeps the result out of the device's cache and the kernel cache on disk.
	NoCache bool
}

// Source is a program in one language. Set Text or File.
type Source struct {
	Text string
	// File is read at each request for a kernel, and may hold up to 64 MiB. Its directory is searched for includes.
	File string
	// Options follow the program's own, for this language alone.
	Options []string
}

// unit is a source with its options. It is the key under which a device keeps a build.
type unit struct {
	text    string
	options string // The options, each followed by a NUL byte. A slice could not be part of a map's key.
	// mangled is a kernel that is not extern "C", such as "scale<float>". The compiler must instantiate it and report its symbol.
	mangled string
}

func (u unit) optionList() []string {
	options := strings.Split(u.options, "\x00")
	return options[:len(options)-1]
}

func (p Program) source(backend Backend) Source {
	if backend == CUDA {
		return p.CUDA
	}
	return p.OpenCL
}

func (p Program) unit(backend Backend) (unit, error) {
	source := p.source(backend)
	text, options := source.Text, slices.Concat(p.Options, source.Options)
	switch {
	case source.Text == "" && source.File == "":
		return unit{}, fmt.Errorf("%w: the program has no %s source: add it, or set Config.Backend to the back end that it has", ErrNoKernel, backend)
	case source.Text != "" && source.File != "":
		return unit{}, badArgument("the %s source has both a Text and a File: set one", backend)
	case source.File != "":
		var err error
		text, err = readSource(source.File)
		if err != nil {
			return unit{}, fmt.Errorf("cannot read the %s source: %w", backend, err)
		}
		options = slices.Insert(options, 0, "-I"+filepath.Dir(source.File))
	}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return unit{}, badArgument("the %s source has a NUL byte at offset %d: it must be text in UTF-8", backend, at)
	}
	var joined strings.Builder
	for _, option := range options {
		option, err := normalOption(option)
		if err != nil {
			return unit{}, err
		}
		if option != "" {
			joined.WriteString(option + "\x00")
		}
	}
	return unit{text: strings.TrimPrefix(text, "\ufeff"), options: joined.String()}, nil
}

// normalOption joins -D and -I to their values. It makes the directory absolute, so that a cached build
// does not outlive a change of the working directory.
func normalOption(option string) (string, error) {
	if strings.ContainsAny(option, "\x00\r\n") {
		return "", badArgument("the option %q holds a line break or a NUL, which no compiler takes", option)
	}
	for _, flag := range []string{"-D", "-I"} {
		value, found := strings.CutPrefix(option, flag)
		if !found {
			continue
		}
		value = strings.TrimLeft(value, " \t")
		if value == "" {
			return "", badArgument("the option %s needs its value in the same element", flag)
		}
		if flag == "-D" {
			return flag + value, nil
		}
		directory, err := filepath.Abs(value)
		return flag + directory, err
	}
	return strings.TrimSpace(option), nil
}

func readSource(name string) (string, error) {
	// Opening a FIFO would hang.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", badArgument("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSourceSize+1))
	if len(text) > maxSourceSize {
		return "", badArgument("%s is larger than the limit of %d MiB", name, maxSourceSize>>20)
	}
	return string(text), err
}
