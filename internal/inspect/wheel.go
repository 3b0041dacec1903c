package inspect

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// Limits on a wheel. The largest real ones unpack to about 4 GiB, and their libraries shrink at most tenfold.
const (
	maxWheelSize   = 16 << 30 // The size of all members, once unpacked.
	maxCompression = 200      // The ratio at which a member larger than maxInMemory is taken for a zip bomb.
	maxInMemory    = 4 << 20  // A larger member is unpacked into a temporary file.
)

func isWheel(name string) bool { return strings.EqualFold(filepath.Ext(name), ".whl") }

// collectWheel adds the compiled files of a wheel, as if it were the directory that pip unpacks it into.
func (c *checker) collectWheel(wheel string) {
	file, size, err := binfile.Open(wheel)
	if err != nil {
		c.cannotRead(wheel, err)
		return
	}
	defer file.Close()
	archive, err := zip.NewReader(file, size)
	if err != nil {
		c.cannotRead(wheel, fmt.Errorf("%w: it is cut short, or is not a zip archive", object.ErrDamaged))
		return
	}
	type member struct {
		*zip.File
		compiled
		err error
	}
	var members []*member
	var total uint64
	owner := &owner{dir: wheel, isWheel: true}
	for _, f := range archive.File {
		total += min(f.UncompressedSize64, maxWheelSize+1) // The cap keeps a forged size from overflowing the sum.
		if total > maxWheelSize {
			c.cannotRead(wheel, fmt.Errorf("unpacks to more than %d GiB, which is the limit", maxWheelSize>>30))
			return
		}
		dir, name := path.Split(f.Name)
		isOwnMetadata := name == "METADATA" && strings.HasSuffix(dir, ".dist-info/") && strings.Count(dir, "/") == 1
		if isOwnMetadata {
			content, err := readText(f)
			owner.requirements = pyenv.ParseRequirements(content)
			c.cannotRead(wheel+"/"+f.Name, asDamage(err))
		} else if f.Mode().IsRegular() && needs.MayBeCompiled(name) && !needs.IsSkippedDir(path.Base(dir)) {
			members = append(members, &member{File: f})
		}
	}
	inParallel(members, func(m *member) { m.compiled, m.err = readMember(m.File) })
	for _, m := range members {
		name := filepath.Join(wheel, installedPath(m.Name))
		if m.err == nil && m.file != nil {
			c.loader.Mount(filepath.Clean(ldso.Absolute(name)), m.file, m.symbols)
			c.add(name, m.file, owner)
		} else if !errors.Is(m.err, object.ErrUnknownFormat) {
			c.cannotRead(name, asDamage(m.err))
		}
	}
}

func readText(f *zip.File) ([]byte, error) {
	stream, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(io.LimitReader(stream, pyenv.MaxMetadata))
}

// installedPath moves a member of NAME.data/platlib or purelib to the top, as pip does.
func installedPath(member string) string {
	parts := strings.SplitN(member, "/", 3)
	if len(parts) == 3 && strings.HasSuffix(parts[0], ".data") && (parts[1] == "platlib" || parts[1] == "purelib") {
		member = parts[2]
	}
	return path.Clean("/" + member)
}

// asDamage marks the errors of unpacking, but not those of the file system.
func asDamage(err error) error {
	_, system := errors.AsType[*fs.PathError](err)
	if err == nil || system || errors.Is(err, object.ErrDamaged) || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("%w: %w", object.ErrDamaged, err)
}

// compiled is all that is kept of a wheel's member.
type compiled struct {
	file    *object.File
	symbols *object.Symbols // Nil if it has none that we can read.
}

func readCompiled(r io.ReaderAt, size int64, name string) (compiled, error) {
	file, err := object.Read(r, size, name)
	if err != nil || !file.Kind.Loadable() {
		return compiled{file: file}, err
	}
	symbols, _ := object.ReadSymbols(r)
	return compiled{file, symbols}, nil
}

// readMember unpacks all of a compiled file, because its section table is at its end. That also verifies its checksum.
func readMember(f *zip.File) (compiled, error) {
	if isWheel(f.Name) {
		return compiled{}, object.Unsupported("is a wheel inside a wheel, which is not opened: unpack the outer one, and inspect the directory")
	}
	stream, err := f.Open()
	if err != nil {
		return compiled{}, err
	}
	defer stream.Close()
	content := bufio.NewReader(stream)
	head, err := content.Peek(int(min(f.UncompressedSize64, object.HeadSize)))
	switch {
	case err != nil:
		return compiled{}, err
	case !object.Recognize(f.Name, head):
		return compiled{}, object.ErrUnknownFormat
	case f.UncompressedSize64 <= maxInMemory:
		data, err := io.ReadAll(content)
		if err != nil {
			return compiled{}, err
		}
		return readCompiled(bytes.NewReader(data), int64(len(data)), f.Name)
	case f.UncompressedSize64/maxCompression > f.CompressedSize64:
		return compiled{}, object.Unsupported(fmt.Sprintf("is compressed more than %d times, which is the limit", maxCompression))
	}
	temporary, err := os.CreateTemp("", "cuda-env-inspect-")
	if err != nil {
		return compiled{}, object.Unsupported("cannot be unpacked: " + err.Error())
	}
	// Remove the file while it is open, so that it disappears even if we are killed. Windows refuses that, so there it
	// is removed after it is closed.
	if os.Remove(temporary.Name()) != nil {
		defer os.Remove(temporary.Name()) //nolint:errcheck // It is in the temporary directory.
	}
	defer temporary.Close()
	size, err := io.Copy(temporary, content)
	if _, system := errors.AsType[*fs.PathError](err); system {
		return compiled{}, object.Unsupported("cannot be unpacked: " + err.Error())
	} else if err != nil {
		return compiled{}, err
	}
	return readCompiled(temporary, size, f.Name)
}
