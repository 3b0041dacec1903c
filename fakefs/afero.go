package fakefs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
	"github.com/cudaenv/cudaenv/toolkit"
)

// System describes the machine whose files are in an afero file system.
type System struct {
	OS      string   // "linux", "windows" or "darwin".
	Arch    string   // The processor, as GOARCH names it: "amd64" or "arm64".
	Environ []string // "NAME=value" settings. This process's own variables are never used.
}

// FromAfero returns a Host for toolkit.Finder whose files are those of fsys, such as an
// afero.MemMapFs, or an afero.BasePathFs over an unpacked container image.
//
// The root of fsys is the machine's root. Links are resolved inside it, absolute ones and those
// with ".." included, and the paths in a result are the machine's own. For Windows, the root is
// drive C:, unless fsys has directories that are named after drives, such as "C:/" and "D:/".
//
// Each search reads fsys anew, and never writes to it or runs anything from it. Files are checked as
// on a real machine: a program must be executable, and an empty or foreign library does not count.
// The loader's cache is read from /etc/ld.so.cache. The error for an invalid argument
// matches toolkit.ErrInvalid.
func FromAfero(fsys afero.Fs, system System) (toolkit.Host, error) {
	if fsys == nil {
		return nil, fmt.Errorf("%w: the afero file system is nil", toolkit.ErrInvalid)
	}
	if err := system.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalid, err)
	}
	disk := &aferoDisk{fsys, ospath.Syntax{Windows: system.OS == "windows"}}
	files := snapshot.Files{Paths: disk.paths, Root: disk.root}
	machine := snapshot.NewMachine(files, system.OS, system.Arch, slices.Clone(system.Environ))
	return host.NewSeal(aferoMachine{machine, disk}), nil
}

func (s System) check() error {
	if !slices.Contains([]string{"linux", "windows", "darwin"}, s.OS) {
		return fmt.Errorf("System.OS is %q: use linux, windows or darwin", s.OS)
	}
	if !slices.Contains([]string{"amd64", "arm64", "ppc64le"}, s.Arch) {
		return fmt.Errorf("System.Arch is %q: use amd64, arm64 or ppc64le", s.Arch)
	}
	if at := slices.IndexFunc(s.Environ, func(setting string) bool { return !strings.Contains(setting, "=") }); at >= 0 {
		return fmt.Errorf("System.Environ[%d] does not have the form NAME=value", at)
	}
	return nil
}

type aferoMachine struct {
	host.Machine
	disk *aferoDisk
}

func (m aferoMachine) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	file, err := m.Resolve(ldcache.File)
	if err != nil {
		return nil, err
	}
	if info, err := m.Stat(file); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > ldcache.MaxSize {
		return nil, fmt.Errorf("%s: %w", ldcache.File, ldcache.ErrDamaged)
	}
	data, err := afero.ReadFile(m.disk.fsys, file)
	if err != nil {
		return nil, err
	}
	return ldcache.Parse(data, m.Arch(), prefix)
}

// aferoDisk gives fsys only paths whose links are already resolved. An afero.BasePathFs would
// leave links to the operating system, which follows them out of the image.
type aferoDisk struct {
	fsys  afero.Fs
	paths ospath.Syntax
}

func (d *aferoDisk) root(volume string) (snapshot.Node, string, error) {
	volume = strings.ToUpper(volume)
	if volume != "" && !ospath.HasDrive(volume) {
		return nil, "", fs.ErrNotExist // A network share.
	}
	dir := volume + "/"
	info, err := d.fsys.Stat(dir)
	if err != nil && volume == "C:" {
		dir = "/"
		info, err = d.fsys.Stat(dir)
	}
	return &aferoNode{d, dir, info}, volume, cause(err)
}

func (d *aferoDisk) lstat(name string) (info fs.FileInfo, err error) {
	if lstater, ok := d.fsys.(afero.Lstater); ok {
		info, _, err = lstater.LstatIfPossible(name)
		return info, err
	}
	return d.fsys.Stat(name)
}

// cause removes the path from an error, because a BasePathFs reports the path outside the image.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// aferoNode is a snapshot.Node.
type aferoNode struct {
	*aferoDisk
	path string
	info fs.FileInfo
}

func (n *aferoNode) Info() fs.FileInfo { return n.info }

func (n *aferoNode) Child(name string) (snapshot.Node, error) {
	info, err := n.lstat(path.Join(n.path, name))
	if errors.Is(err, fs.ErrNotExist) && n.paths.Windows {
		// Windows ignores letter case, so look for another spelling. If the directory cannot be listed, keep err.
		names, _ := n.Names()
		if at := slices.IndexFunc(names, func(other string) bool { return n.paths.Equal(other, name) }); at >= 0 {
			name = names[at]
			info, err = n.lstat(path.Join(n.path, name))
		}
	}
	return &aferoNode{n.aferoDisk, path.Join(n.path, name), info}, cause(err)
}

func (n *aferoNode) Target() (string, error) {
	reader, ok := n.fsys.(afero.LinkReader)
	if !ok {
		return "", afero.ErrNoReadlink
	}
	target, err := reader.ReadlinkIfPossible(n.path)
	// BasePathFs.SymlinkIfPossible stores the target with the base directory in front.
	if base, ok := n.fsys.(*afero.BasePathFs); ok {
		top, _ := base.RealPath("/")
		if rest, ok := strings.CutPrefix(target, top+string(filepath.Separator)); ok && filepath.IsAbs(top) {
			target = "/" + filepath.ToSlash(rest)
		}
	}
	return target, cause(err)
}

// withOpen calls read with the node's open file.
func withOpen[T any](n *aferoNode, read func(afero.File) (T, error)) (result T, err error) {
	file, err := n.fsys.Open(n.path)
	if err == nil {
		defer file.Close()
		result, err = read(file)
	}
	return result, cause(err)
}

func (n *aferoNode) Names() ([]string, error) {
	return withOpen(n, func(dir afero.File) ([]string, error) { return dir.Readdirnames(-1) })
}

func (n *aferoNode) Lines(limit int, keep func(string) bool) ([]host.Line, error) {
	return withOpen(n, func(file afero.File) ([]host.Line, error) { return host.ScanLines(file, limit, keep) })
}

func (n *aferoNode) Mention(prefixes []string) (string, error) {
	return withOpen(n, func(file afero.File) (string, error) { return binfile.Mention(file, prefixes) })
}

func (n *aferoNode) Binary() (binfile.Info, error) {
	return withOpen(n, func(file afero.File) (binfile.Info, error) { return binfile.InspectReader(file, n.info.Size()) })
}
