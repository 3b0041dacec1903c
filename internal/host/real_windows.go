package host

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows/registry"
)

func openDirectory(dir string) (*os.File, error) { return os.Open(dir) }

func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved, nil
	}
	// EvalSymlinks fails on a path through a junction or a mounted volume, which works all the same.
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return filepath.Clean(path), nil
}

func registeredToolkits() []string {
	const toolkits = `SOFTWARE\NVIDIA Corporation\GPU Computing Toolkit\CUDA`
	parent, err := registry.OpenKey(registry.LOCAL_MACHINE, toolkits, registry.READ|registry.WOW64_64KEY)
	if err != nil {
		return nil
	}
	defer parent.Close()
	versions, _ := parent.ReadSubKeyNames(0) // What could be read still counts.
	var dirs []string
	for _, version := range versions {
		if dir := installDir(parent, version); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func installDir(parent registry.Key, version string) string {
	key, err := registry.OpenKey(parent, version, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	dir, _, _ := key.GetStringValue("InstallDir")
	return dir
}
