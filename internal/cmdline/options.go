package cmdline

import "strings"

// A SearchKind is what a compiler or linker searches a directory for.
type SearchKind int

// The kinds of search.
const (
	ForHeaders SearchKind = iota // As with -I.
	ForLinking                   // As with -L.
	ForLoading                   // As with -rpath.
)

// A SearchOption is one directory that an option names.
type SearchOption struct {
	Name string // Such as "-I".
	Kind SearchKind
	Dir  string
}

// String returns the option as people write it, such as "-I/opt/include" or "-isystem /opt/include".
func (o SearchOption) String() string {
	if len(o.Name) == len("-I") {
		return o.Name + o.Dir
	}
	return o.Name + " " + o.Dir
}

// SharesListWith reports whether two options add to the same search list, so that the one which comes
// first on the command line wins. -I and -isystem, for example, do not: every -I is searched first.
func (o SearchOption) SharesListWith(other SearchOption) bool {
	if o.Kind == ForLinking && other.Kind == ForLinking {
		return true
	}
	return strings.TrimLeft(o.Name, "-") == strings.TrimLeft(other.Name, "-")
}

// searchOptions are the spellings of gcc, ld and nvcc. A name comes before any shorter one that it starts with.
var searchOptions = []SearchOption{
	{Name: "-I", Kind: ForHeaders},
	{Name: "-isystem", Kind: ForHeaders},
	{Name: "-iquote", Kind: ForHeaders},
	{Name: "-idirafter", Kind: ForHeaders},
	{Name: "--include-path", Kind: ForHeaders},
	{Name: "--system-include", Kind: ForHeaders},
	{Name: "--include-directory", Kind: ForHeaders},
	{Name: "-L", Kind: ForLinking},
	{Name: "--library-path", Kind: ForLinking},
	{Name: "--library-directory", Kind: ForLinking},
	{Name: "-rpath-link", Kind: ForLoading},
	{Name: "--rpath-link", Kind: ForLoading},
	{Name: "-rpath", Kind: ForLoading},
	{Name: "--rpath", Kind: ForLoading},
	{Name: "-R", Kind: ForLoading},
}

// matchSearchOption recognises an argument that starts with a search option. head is the part before the
// directories, such as "-I" or "-rpath=". It is empty if the directories are in the next argument.
func matchSearchOption(argument string) (option SearchOption, head string, ok bool) {
	for _, known := range searchOptions {
		rest, found := strings.CutPrefix(argument, known.Name)
		switch {
		case !found:
		case rest == "":
			return known, "", true
		case rest[0] == '=':
			return known, known.Name + "=", true
		default:
			return known, known.Name, true
		}
	}
	return SearchOption{}, "", false
}

func isHostCompilerOption(name string) bool { return name == "-ccbin" || name == "--compiler-bindir" }

// HostCompiler returns the compiler that nvcc's options name with -ccbin, or "". Of several, nvcc takes the last.
//
// In NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS, nvcc does not remove the quotes from the value of -ccbin. So with the
// syntax NVCC, the result keeps its quotes too. Those two variables therefore cannot name a compiler whose path has a
// space.
func (s Syntax) HostCompiler(line string) (compiler string) {
	words := s.Words(line)
	spelling := func(word Word) string {
		if s.quotes == NVCC.quotes {
			return word.Written
		}
		return word.Text
	}
	for i, word := range words {
		name, value, isJoined := strings.Cut(spelling(word), "=")
		switch {
		case !isHostCompilerOption(name):
		case isJoined:
			compiler = value
		case i+1 < len(words):
			compiler = spelling(words[i+1])
		}
	}
	return compiler
}

// SearchAndCompilerOptions returns only those words of a line that name directories to search, or that choose
// or allow a host compiler. A snapshot records no others, since a word such as -DKEY=... may hold a secret.
func (s Syntax) SearchAndCompilerOptions(line string) string {
	var kept []string
	awaitsValue := false
	for _, g := range s.groups(line) {
		isKept := false
		for _, argument := range g.arguments {
			_, head, isSearch := matchSearchOption(argument)
			name, _, isJoined := strings.Cut(argument, "=")
			isCompiler := isHostCompilerOption(name)
			isXLAs := name == "--xla_gpu_cuda_data_dir"
			if awaitsValue || isSearch || isCompiler || isXLAs || strings.HasSuffix(argument, "-allow-unsupported-compiler") {
				isKept = true
			}
			awaitsValue = !awaitsValue && (isSearch && head == "" || isCompiler && !isJoined)
		}
		if isKept {
			kept = append(kept, line[g.start:g.word.End])
		}
	}
	return strings.Join(kept, " ")
}
