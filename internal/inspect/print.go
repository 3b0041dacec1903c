package inspect

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/ldso"
)

// The summary of a directory or wheel fits one screen.
const (
	screenLines = 24
	maxNames    = 4 // How many more files with the same finding are named.
)

type printer struct {
	*Report
	w   io.Writer
	all bool
}

// Print writes the verdict, the findings and the details. Unless all is set, it merges findings that are alike,
// and writes only a summary of a directory or wheel.
func (r *Report) Print(w io.Writer, all bool) {
	p := printer{r, w, all}
	p.line("%s: %s", r.Path, p.verdict())
	p.findings()
	if r.isCollection() && len(r.Files) > 0 {
		p.line("")
		p.summary()
	}
	for _, file := range r.Files {
		if all || !r.isCollection() {
			p.line("")
			p.details(file)
		}
	}
}

// line escapes control characters, because names come from the files.
func (p printer) line(format string, args ...any) {
	var text strings.Builder
	for _, r := range strings.TrimRight(fmt.Sprintf(format, args...), " ") {
		if unicode.IsControl(r) {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			text.WriteRune(r)
		}
	}
	fmt.Fprintln(p.w, text.String())
}

func (p printer) verdict() string {
	onGPUs := func(gpus []string) string {
		if len(gpus) == 0 {
			return ""
		}
		return " on compute capability " + strings.Join(gpus, ", ")
	}
	switch p.Verdict {
	case NoCUDA:
		return "no CUDA kernels or libraries found"
	case Unknown:
		return "cannot tell whether it will run"
	case Fails:
		var gpus []string
		where := ""
		if p.SelfContained {
			where = " on a machine that has only a driver"
		}
		for _, f := range p.Findings {
			if isFailure(f) && !slices.Contains(p.GPUs, f.Subject) {
				return "will not run" + where
			} else if isFailure(f) {
				gpus = append(gpus, f.Subject)
			}
		}
		failing := slices.DeleteFunc(slices.Clone(p.GPUs), func(gpu string) bool { return !slices.Contains(gpus, gpu) })
		return "will not run" + onGPUs(failing)
	}
	text := "will run" + onGPUs(p.GPUs)
	if p.Verdict == MayRun {
		text = "may run" + onGPUs(p.GPUs)
	}
	if p.Driver != "" {
		text += " with a driver for CUDA " + p.Driver
	}
	foreign := slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.ID == OtherSystem })
	switch {
	case p.Verdict == MayRun && len(p.GPUs) == 0 && p.Driver == "":
		text += " (the driver and GPUs were not checked)"
	case len(p.GPUs) == 0 && p.Driver == "" && p.SelfContained:
		text = "is self-contained (the driver and GPUs were not checked)"
	case len(p.GPUs) == 0 && p.Driver == "" && foreign:
		text = "no problem found"
	case len(p.GPUs) == 0 && p.Driver == "":
		text = "its libraries will load (the driver and GPUs were not checked)"
	case foreign:
		text = "its kernels " + text
	case len(p.GPUs) == 0:
		text += " (GPUs were not checked)"
	}
	if len(p.Findings) > 0 {
		text += ", but see the " + plural(len(p.Groups()), "warning", "warnings")
	}
	return text
}

func (p printer) findings() {
	if p.all {
		for _, f := range p.Findings {
			p.finding(f, nil)
		}
		return
	}
	// Besides one line for each GPU, the screen must hold the verdict, the rest of the summary and the shell's prompt.
	const otherLines = 7
	groups, room := p.Groups(), screenLines-otherLines-len(p.GPUs)
	for i, group := range groups {
		fixLines, alsoLines := 1+strings.Count(group[0].Fix, "\n"), min(len(group)-1, 1)
		room -= 1 + fixLines + alsoLines
		if room < 0 && i > 0 && p.isCollection() {
			p.line("  and %d more: --all shows everything", len(groups)-i)
			return
		}
		p.finding(group[0], group[1:])
	}
}

func (p printer) finding(f Finding, others []Finding) {
	if f.File == p.Path || f.File == filepath.Clean(p.Path) {
		p.line("  %s: %s", f.Status, f.Summary)
	} else {
		p.line("  %s: %s: %s", f.Status, p.relative(f.File), f.Summary)
	}
	if len(others) > 0 {
		var names []string
		for _, other := range others[:min(len(others), maxNames)] {
			name := filepath.Base(other.File)
			if strings.HasPrefix(name, "_") {
				// Many packages have a module named _C.so, so the base name would not say which is meant.
				name = p.relative(other.File)
			}
			if other.Subject != f.Subject {
				name += " (" + other.Subject + ")"
			}
			names = append(names, name)
		}
		if len(others) > maxNames {
			names = append(names, fmt.Sprintf("and %d more (see --all)", len(others)-maxNames))
		}
		p.line("     also: %s", strings.Join(names, ", "))
	}
	label := "fix:"
	for line := range strings.Lines(f.Fix) {
		p.line("%10s %s", label, strings.TrimSuffix(line, "\n"))
		label = ""
	}
}

func (p printer) relative(path string) string {
	if !p.isCollection() {
		return path
	}
	return relativeTo(p.Path, path)
}

// relativeTo shortens the path of a file inside a directory or wheel. One in site-packages starts at its package: torch/lib/libc10.so.
func relativeTo(input, path string) string {
	rest, err := filepath.Rel(ldso.Absolute(input), ldso.Absolute(path))
	if err != nil || !filepath.IsLocal(rest) {
		return path
	}
	if _, inSite, ok := strings.Cut(rest, "site-packages"+string(filepath.Separator)); ok {
		return inSite
	}
	return rest
}

func (p printer) row(label, format string, args ...any) {
	p.line("%-10s %s", label, fmt.Sprintf(format, args...))
}

func (p printer) summary() {
	p.row("Files", "%d of %d compiled files use CUDA", len(p.Files), p.Scanned)
	for _, gpu := range p.GPUs {
		count := map[Mode]int{}
		for _, file := range p.Files {
			if i := slices.IndexFunc(file.GPUs, func(r GPUResult) bool { return r.GPU == gpu }); i >= 0 {
				count[file.GPUs[i].Mode]++
			}
		}
		if len(count) > 0 {
			p.row("GPU "+gpu, "files with kernels: %d run natively, %d through the driver's JIT, %d not at all", count[Native], count[JIT], count[None])
		}
	}
	p.leastDriver(p.LeastDriver)
	if len(p.Outside) > 0 {
		more := ""
		if len(p.Outside) > 1 {
			more = fmt.Sprintf(", and %d more", len(p.Outside)-1)
		}
		p.row("Outside", "it takes CUDA libraries from outside the directory (see --self-contained): %s%s", p.Outside[0].Path, more)
	}
}

func (p printer) leastDriver(least LeastDriver) {
	switch {
	case least.CUDA == "":
	case least.Number == "":
		p.row("Driver", "for CUDA %s or newer", least.CUDA)
	default:
		p.row("Driver", "%s or newer (CUDA %s)", least.Number, least.CUDA)
	}
}

func (p printer) details(file File) {
	if p.isCollection() {
		p.row("File", "%s", p.relative(file.Path))
	}
	if len(file.Targets) == 0 {
		p.row("Kernels", "none of its own")
	} else {
		p.row("Kernels", "%s", targetNames(file.Targets))
	}
	for _, result := range file.GPUs {
		p.row("GPU "+result.GPU, "%s", result.describe())
	}
	p.leastDriver(file.LeastDriver)
	width := 0
	for _, library := range file.Libraries {
		width = max(width, len(library.Name))
	}
	label := "Libraries"
	for _, library := range file.Libraries {
		p.row(label, "%-*s  %s", width, library.Name, library.describe())
		label = ""
	}
}

func (r GPUResult) describe() string {
	total := r.Native + r.JIT + r.None
	switch total {
	case r.Native:
		return "runs natively"
	case r.JIT:
		return "runs through the driver's JIT, which compiles its PTX at first use"
	case r.None:
		return "does not run"
	}
	return fmt.Sprintf("of %d modules, %d run natively, %d through the driver's JIT, and %d not at all", total, r.Native, r.JIT, r.None)
}

func (l Library) describe() string {
	source := string(l.Source)
	switch {
	case l.State == missing:
		return "missing"
	case l.State == unchecked:
		return "not checked"
	case l.Source == fromRequirement:
		return "from the wheel's requirements"
	case l.State == unreached:
		return l.Path + " (if something loads it first)"
	}
	if l.State != found {
		source += ", " + string(l.State)
	}
	return l.Path + " (" + source + ")"
}

func plural(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return many
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
