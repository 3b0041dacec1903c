package snapshot

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Text returns the snapshot in ASCII, so that no editor or console changes it.
func (s *Snapshot) Text() []byte {
	text := new(bytes.Buffer)
	line := func(keyword, rest string) { text.WriteString(keyword + " " + rest + "\n") }
	fmt.Fprintf(text, "%s %d\nos %s\narch %s\n", header, formatVersion, s.os, s.arch)
	if s.cwd != "" {
		line("cwd", quote(s.cwd))
	}
	if s.home != "" {
		line("home", quote(s.home))
	}
	if s.executable != "" {
		line("executable", quote(s.executable))
	}
	for _, setting := range s.environ {
		name, value, _ := strings.Cut(setting, "=")
		line("env", name+"="+quote(value))
	}
	for _, e := range s.entries {
		s.writeEntry(text, e)
	}
	if s.cacheDamaged {
		text.WriteString("cache-damaged\n")
	}
	for _, answer := range s.cache {
		line("cache", quote(answer.Name)+arrow+quote(answer.Path))
	}
	for _, answer := range s.probes {
		line("probe", quote(answer.Name)+arrow+quote(answer.Path))
	}
	for _, file := range s.loaded {
		line("loaded", quote(file))
	}
	for _, dir := range s.registry {
		line("registry", quote(dir))
	}
	text.WriteString("end\n")
	return text.Bytes()
}

func (s *Snapshot) writeEntry(text *bytes.Buffer, e *entry) {
	text.WriteString(string(e.kind))
	if attributes := s.attributes(e); len(attributes) > 0 {
		text.WriteString("(" + strings.Join(attributes, ",") + ")")
	}
	text.WriteString(" " + quote(e.path))
	if e.kind == kindLink {
		text.WriteString(arrow + quote(e.target))
	}
	text.WriteByte('\n')
	for _, line := range e.lines {
		if line == "" {
			text.WriteString("|\n")
		} else if quoted := quote(line); quoted != line {
			text.WriteString("|" + quoted + "\n")
		} else {
			text.WriteString("| " + line + "\n")
		}
	}
}

func (s *Snapshot) attributes(e *entry) []string {
	var attributes []string
	add := func(attribute string, applies bool) {
		if applies {
			attributes = append(attributes, attribute)
		}
	}
	add("mode="+e.access.String(), e.kind != kindLink && e.access != e.kind.defaultAccess())
	if native := s.nativeBinary(); e.kind == kindBinary {
		add("elf", e.binary.Format == binfile.ELF && native.Format != binfile.ELF)
		add("pe", e.binary.Format == binfile.PE && native.Format != binfile.PE)
		add("arch="+e.binary.Arch, e.binary.Arch != native.Arch)
		add("truncated", e.binary.Truncated)
		add("stub", e.binary.Stub)
	}
	return attributes
}

func (a access) String() string {
	mode := []byte("---")
	if a.read {
		mode[0] = 'r'
	}
	if a.worldWritable {
		mode[1] = 'w'
	}
	if a.execute {
		mode[2] = 'x'
	}
	if a.execute && a.sticky {
		mode[2] = 't'
	}
	return string(mode)
}
