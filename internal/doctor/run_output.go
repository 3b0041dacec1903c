package doctor

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
)

// transcript is what matters in a program's output. It keeps a few lines, however much the program prints.
type transcript struct {
	mutex sync.Mutex // A command's two streams are copied by two goroutines.

	messages   []message          // The result of knownMessages.
	known      []string           // For each of the messages, the first line that has it, or "".
	unresolved []trace.Unresolved // The loader's messages about symbols.
	unloadable []string           // The names of the libraries in lines such as "cannot open shared object file".
	loaderLine string             // The last line that added to unresolved or unloadable.
	last       []string           // The last lines that are not empty.
}

const (
	maxKept       = 16      // The most entries in unresolved, unloadable and last.
	maxLineLength = 4 << 10 // In bytes. The rest of a longer line is ignored.
)

func newTranscript() *transcript {
	messages := knownMessages()
	return &transcript{messages: messages, known: make([]string, len(messages))}
}

// stream returns a writer for one of the program's streams. Call its flush at the end.
func (t *transcript) stream() *lineWriter { return &lineWriter{transcript: t} }

type lineWriter struct {
	*transcript
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for rest := data; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n") // A progress bar ends its lines with "\r".
		if end < 0 {
			end = len(rest)
		}
		w.partial = append(w.partial, rest[:min(end, maxLineLength-len(w.partial))]...)
		if end == len(rest) {
			break
		}
		w.read(string(w.partial))
		w.partial, rest = w.partial[:0], rest[end+1:]
	}
	return len(data), nil
}

// flush reads a last line that has no line end.
func (w *lineWriter) flush() { _, _ = w.Write([]byte("\n")) }

// loadFailures are the phrases with which the loader, Python, Windows and the frameworks say that a library did not
// load. Some lack their first letter, so that they match both "Could" and "could".
var loadFailures = []string{
	"cannot open shared object", "file too short", "invalid ELF header", "wrong ELF class", "not found", "ould not load",
	"ould not find", "ould not locate", "ould not dlopen", "nable to load", "ailed to load", "ailed to open", "annot load", "Failure finding",
}

var libraryName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\blib[\w+-]+\.so(?:\.\d+)*|[\w+-]+\.(?:dll|DLL)\b`) })

func (t *transcript) read(line string) {
	line = strings.TrimSpace(line)
	if line == "" {
		return
	}
	t.last = keepLast(t.last, line)
	if unresolved, found := trace.ParseError(line); found {
		t.unresolved, t.loaderLine = keepLast(t.unresolved, unresolved), line
	} else if containsAny(line, ".so", ".dll", ".DLL") && containsAny(line, loadFailures...) {
		for _, name := range libraryName().FindAllString(line, maxKept) {
			t.unloadable, t.loaderLine = keepLast(t.unloadable, name), line
		}
	}
	for i := range t.messages {
		message := &t.messages[i]
		if t.known[i] == "" && containsAny(line, message.texts...) && (message.matches == nil || message.matches(line)) {
			t.known[i] = line
		}
	}
}

// keepLast appends an item, and drops the oldest from a full list.
func keepLast[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	if len(list) == maxKept {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

// knownMessage returns the first of knownMessages that the program printed, or nil.
func (t *transcript) knownMessage() *message {
	if i := slices.IndexFunc(t.known, func(line string) bool { return line != "" }); i >= 0 {
		return &t.messages[i]
	}
	return nil
}

// errorLines returns the lines that say why a program failed, the most telling first.
func (t *transcript) errorLines() []string {
	lines := append(slices.Clone(t.known), t.loaderLine)
	ending := errorLines(strings.Join(t.last, "\n"))
	slices.Reverse(ending) // A program usually ends with its error, as Python's traceback does.
	for i, line := range lines {
		lines[i] = printable(line)
	}
	lines = slices.DeleteFunc(append(lines, ending...), func(line string) bool { return line == "" })
	return disk.Unique(lines)
}
