package component

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// Row describes one component.
type Row struct {
	Name Name

	// These are the component's files. The search takes the component to be present if it finds the first of
	// Libraries. If Libraries is empty, it looks for the first of Static, else of Headers, else of Tools. The "-dev"
	// name also needs the first of Headers.
	Libraries []Library
	Static    []string // As -l takes them.
	Headers   []string
	Tools     []string

	// Prefixes start the names of its other headers and libraries (after "lib"), in lower case.
	Prefixes []string
	// Places are more directories in which to look for its headers or tools, after the toolkit's include and bin.
	// Each is relative to the toolkit's root, or starts with "/" or "{ProgramFiles}/". An element may end in "*".
	Places []string
	// FirstPlaces are like Places, but come before the toolkit's bin. They are for a tool whose file in bin is a
	// wrapper that may not work.
	FirstPlaces []string

	Needs []Name

	// WheelDirs are its wheels' directories below site-packages, besides nvidia/cu{major}.
	WheelDirs []string
	Packages  Packages
	// DevPackages are the packages with its headers. A source's field is empty if Packages has the headers too.
	DevPackages Packages
	Archive     Archive

	// AddOn is set if it has its own version and may be installed outside the toolkit.
	AddOn *AddOn
	// AlwaysVerified means that every search checks its library's file. Another library counts by its
	// name until it is required or asked for, which keeps a plain search cheap.
	AlwaysVerified bool
	// FromDriver means that the library comes with the driver, as NVML does. The "-dev" name then means the headers
	// alone.
	FromDriver bool
	// HeadersSuffice means that the headers alone count as the component, because newer releases have no library, as
	// with NVTX.
	HeadersSuffice bool
	// LinuxOnly means that NVIDIA does not make it for Windows.
	LinuxOnly bool
}

// Library is one shared library.
type Library struct {
	Name string // As -l takes it: "cublasLt".
	DLL  string // The stem of its DLL, if that is not Name.

	// FollowsMajor means that the number in its soname is the CUDA major. Sonames lists the
	// numbers otherwise. With neither, the soname says nothing about CUDA's version.
	FollowsMajor bool
	Sonames      []Soname

	// LoadFirst are the stems that it opens by bare name, in an order in which they can be
	// loaded. Some exist in some releases only.
	LoadFirst []string
}

// Soname is the number in a library's soname in one CUDA major.
type Soname struct{ CUDA, Number int }

// AddOn says where a separately released library is installed, and how to read its versions.
type AddOn struct {
	Title string // As NVIDIA writes it.
	// Series is the first number of its newest version, which is also in the names of its apt and dnf packages: the 9 of
	// libcudnn9-cuda-12. Those names have followed one pattern since OldestSeries. Both are 0 if no name has a series.
	Series, OldestSeries int
	// PartPrefix is set for an add-on whose main library opens other libraries, its "parts", at run time. It is the
	// start of their stems, such as "cudnn_". New releases add parts, so any library with this prefix counts as one,
	// even if Row.Libraries does not list it. Every part is taken to need Row.Libraries[1], such as cudnn_graph.
	PartPrefix string
	// Variables start the names of the variables that point at it: CUDNN for CUDNN_PATH, CUDNN_HOME and the like.
	Variables []string
	// VersionHeaders are the headers that may define its version. VersionMacros are the names of the major,
	// the minor and the patch number in them. There are several of either if releases differ.
	VersionHeaders []string
	VersionMacros  [][3]string
	// Evidence has the stems of the add-on's libraries that contain a string such as "libcublasLt.so.13", which shows
	// the CUDA major that the add-on was built for. The main library is searched last, and need not be listed.
	Evidence []string
	// Records are the starts of its package names in pip, conda and dpkg, with "_" written as "-".
	Records []string
	// Bundled means that a search lists the add-on among an installation's components even if it was not required, if
	// it lies in the toolkit or its wheel is beside the CUDA wheels. This has nothing to do with "cuda-env bundle".
	Bundled bool
	// AnyCUDA means that it does not use CUDA, so every toolkit fits.
	AnyCUDA bool
}

// Packages names what ships a component. An empty field means that the source does not have it.
type Packages struct {
	Apt    Pattern // In NVIDIA's repository.
	DNF    Pattern // In NVIDIA's repository, also for zypper. The default is Apt, with "-devel" for "-dev".
	Conda  Pattern // On conda-forge.
	Pip    Pattern // A name that ends in "=" is numbered like the toolkit, and must be pinned to its release.
	Debian Pattern // In Debian's and Ubuntu's own repositories.
}

// Archive names a component's archives in NVIDIA's manifests.
type Archive struct {
	Product string // The default is "cuda".
	Keys    Pattern
}

// Pattern is a list of package names with spaces between them. A name that ends in "@" and a range, as
// "cuda-crt@>=12.2" does, applies only to those CUDA releases. A name may have these placeholders:
//
//	{major}     the CUDA major: 12
//	{release}   the CUDA release: 12-4
//	{series}    an add-on's AddOn.Series, or the first number of the version that is asked for. PackagesFrom fills it in
//	{platform}  conda's platform: linux-64. The caller fills it in
type Pattern string

// For returns the names for one CUDA release. An unknown minor counts as the last of its major.
func (p Pattern) For(v version.Version) []string {
	placeholders := strings.NewReplacer("{major}", strconv.Itoa(v.Major), "{release}", strings.ReplaceAll(v.String(), ".", "-"))
	if !v.Exact() {
		v.Minor = 99
	}
	var names []string
	for field := range strings.FieldsSeq(string(p)) {
		name, condition, _ := strings.Cut(field, "@")
		if releases, err := version.ParseRange(condition); err == nil && releases.Contains(v) {
			names = append(names, placeholders.Replace(name))
		}
	}
	return names
}

// HasTwin reports whether the component has a "-dev" twin, as every library with headers does.
func (r *Row) HasTwin() bool { return len(r.Libraries) > 0 && len(r.Headers) > 0 }

// Stem returns the stem of the library that proves the component, or "".
func (r *Row) Stem() string {
	if len(r.Libraries) == 0 {
		return ""
	}
	return r.Libraries[0].Stem()
}

// Stem returns the library's name in lower case, as cudalib.Parse gives it.
func (l *Library) Stem() string { return strings.ToLower(l.Name) }

// OwnsFile reports whether an entry of an include or library directory belongs to the component.
func (r *Row) OwnsFile(name string) bool {
	name = strings.TrimPrefix(strings.ToLower(name), "lib")
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc(r.Prefixes, hasPrefix) || r.Stem() != "" && hasPrefix(r.Stem()) ||
		slices.ContainsFunc(r.Headers, func(header string) bool { return strings.EqualFold(header, name) })
}

// none, in DevPackages, means that the source has the library but not its headers.
const none Pattern = "-"

// Source picks one field of Packages.
type Source func(Packages) Pattern

// The sources of packages.
func Apt(p Packages) Pattern    { return p.Apt }
func Conda(p Packages) Pattern  { return p.Conda }
func Pip(p Packages) Pattern    { return p.Pip }
func Debian(p Packages) Pattern { return p.Debian }

// DNF is also zypper's source.
func DNF(p Packages) Pattern {
	if p.DNF != "" {
		return p.DNF
	}
	return Pattern(strings.ReplaceAll(string(p.Apt), "-dev-", "-devel-"))
}

// PackagesFrom returns the packages that a source has for a component in one CUDA release, or none.
// A version in the name picks the series of an add-on, but the caller must add it to the packages in the source's syntax.
func (n Name) PackagesFrom(source Source, v version.Version) []string {
	row := n.Row()
	if row == nil {
		return nil
	}
	pattern := source(row.Packages)
	headers := source(row.DevPackages)
	if n.IsDev() && headers == none {
		return nil
	}
	if n.IsDev() && headers != "" {
		// The package of the headers depends on that of the library, so it is usually enough. But if it has a
		// version, as "libnccl-dev=*+cuda12.*" does, name the library's package too. Otherwise apt picks the
		// library's newest version, and then refuses the two as conflicting.
		isHeld := strings.Contains(string(pattern), "*") || n.Version() != ""
		if !isHeld {
			pattern = ""
		}
		pattern += " " + headers
	}
	if strings.Contains(string(pattern), "{series}") {
		series := row.AddOn.Series
		if asked := numbersOf(n); len(asked) > 0 {
			series = asked[0]
		}
		if series < row.AddOn.OldestSeries {
			return nil
		}
		pattern = Pattern(strings.ReplaceAll(string(pattern), "{series}", strconv.Itoa(series)))
	}
	return pattern.For(v)
}
