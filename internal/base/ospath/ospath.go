// Package ospath handles file names in Unix or Windows syntax, whatever this program runs on.
// path/filepath knows only the native one, and a Windows snapshot must replay on Linux.
package ospath

import (
	"path"
	"strings"
)

// Syntax is the way in which one operating system writes file names.
type Syntax struct{ Windows bool }

// Separator is what stands between the elements of a path.
func (s Syntax) Separator() string {
	if s.Windows {
		return `\`
	}
	return "/"
}

// CutVolume splits off a drive ("C:") or a share (`\\server\share`). The rest uses forward slashes.
func (s Syntax) CutVolume(name string) (volume, rest string) {
	if !s.Windows {
		return "", name
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if unc, ok := strings.CutPrefix(name, "//?/UNC/"); ok {
		name = "//" + unc
	}
	name = strings.TrimPrefix(name, "//?/")
	if HasDrive(name) {
		return name[:2], name[2:]
	}
	if unc, ok := strings.CutPrefix(name, "//"); ok {
		server, unc, _ := strings.Cut(unc, "/")
		share, rest, _ := strings.Cut(unc, "/")
		if server != "" && share != "" {
			return `\\` + server + `\` + share, "/" + rest
		}
	}
	return "", name
}

// HasDrive reports whether a name starts with a letter and a colon.
func HasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

func (s Syntax) withVolume(volume, rest string) string {
	if !s.Windows {
		return rest
	}
	return volume + strings.ReplaceAll(rest, "/", `\`)
}

// IsAbs reports whether name means the same file from every working directory.
func (s Syntax) IsAbs(name string) bool {
	volume, rest := s.CutVolume(name)
	return strings.HasPrefix(rest, "/") && (volume != "" || !s.Windows)
}

// Clean is path.Clean in this syntax.
func (s Syntax) Clean(name string) string {
	volume, rest := s.CutVolume(name)
	return s.withVolume(volume, path.Clean(rest))
}

// Join is path.Join in this syntax. An element may contain forward slashes on Windows too, as "include/cuda.h" does.
func (s Syntax) Join(first string, elements ...string) string {
	volume, rest := s.CutVolume(first)
	for _, element := range elements {
		if s.Windows {
			element = strings.ReplaceAll(element, `\`, "/")
		}
		rest = path.Join(rest, element)
	}
	return s.withVolume(volume, rest)
}

// Dir is path.Dir in this syntax. A root is its own parent.
func (s Syntax) Dir(name string) string {
	volume, rest := s.CutVolume(name)
	return s.withVolume(volume, path.Dir(rest))
}

// Base is path.Base in this syntax.
func (s Syntax) Base(name string) string {
	_, rest := s.CutVolume(name)
	return path.Base(rest)
}

// Fold returns a form of name for comparisons and map keys. On Windows it is in lower case and has only backslashes.
// On Unix it is name itself.
func (s Syntax) Fold(name string) string {
	if s.Windows {
		return strings.ToLower(strings.ReplaceAll(name, "/", `\`))
	}
	return name
}

// Equal reports whether two clean names are the same. It follows no link.
func (s Syntax) Equal(a, b string) bool { return s.Fold(a) == s.Fold(b) }

// Within reports whether name, which must be clean, is dir or lies below it. rest is the path from dir to name, with
// forward slashes, and on Windows in lower case.
func (s Syntax) Within(dir, name string) (rest string, ok bool) {
	separator := s.Separator()
	rest, ok = strings.CutPrefix(s.Fold(name), strings.TrimSuffix(s.Fold(dir), separator))
	if !ok || rest != "" && !strings.HasPrefix(rest, separator) {
		return "", false
	}
	return strings.ReplaceAll(strings.TrimPrefix(rest, separator), separator, "/"), true
}
