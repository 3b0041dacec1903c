package exports

// A WarningKind tells warnings apart, so that no code needs to search their text.
type WarningKind uint8

// The kinds of warning, for the exports and the flags.
const (
	FromSearch      WarningKind = iota // The search gave it, and the exports do not fix it.
	NoView                             // A view is needed, but none was made.
	OtherNVCC                          // The first nvcc on PATH belongs to another toolkit.
	OtherToolkit                       // A variable or the system can bring another toolkit's files into a build.
	Unloadable                         // Programs will not load one of the chosen libraries.
	HostCompilerFit                    // nvcc will not get a host compiler that it accepts.
	CMakeGenerator                     // The flags do not work with some of CMake's generators.
	MissingHeaders                     // A tool needs headers that the toolkit lacks.
)

// A Warning is a problem that does not stop the exports or the flags.
type Warning struct {
	Kind    WarningKind
	Problem string
	Remedy  string // What the user can do, or what was done instead. It may be empty.
}

func (w Warning) String() string {
	if w.Remedy == "" {
		return w.Problem
	}
	return w.Problem + ": " + w.Remedy
}

// Warnings is a list of warnings, in the order in which they are shown.
type Warnings []Warning

// Add appends a warning.
func (list *Warnings) Add(kind WarningKind, problem, remedy string) {
	*list = append(*list, Warning{kind, problem, remedy})
}

// Texts returns each warning as one line.
func (list Warnings) Texts() []string {
	texts := make([]string, len(list))
	for i, warning := range list {
		texts[i] = warning.String()
	}
	return texts
}
