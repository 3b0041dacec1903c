package discover

import "slices"

// condaShapes is a conda environment. Named as a whole, it also stands for the wheels in it.
func condaShapes(d *disk, dir, inside string) []shape {
	if d.Windows && d.named(dir, "library") && d.has(d.Dir(dir), "conda-meta") {
		return []shape{d.windowsCondaShape(dir)}
	}
	if !d.has(dir, "conda-meta") {
		return nil
	}
	shapes := []shape{d.linuxCondaShape(dir)}
	if d.Windows {
		shapes = []shape{d.windowsCondaShape(d.real(d.Join(dir, "Library")))}
	}
	if inside == "" {
		shapes = append(shapes, d.environmentWheels(dir)...)
	}
	return shapes
}

func (d *disk) linuxCondaShape(prefix string) shape {
	s := shape{root: prefix, layout: Conda, records: d.Join(prefix, "conda-meta")}
	// The prefix's own lib and include hold the whole environment, so they are the last resort.
	d.addTargets(&s, prefix)
	d.addPrefix(&s, prefix)
	s.libdevice = append(s.libdevice, d.below(prefix, "lib")...) // The old cudatoolkit package.
	return s
}

func (d *disk) windowsCondaShape(library string) shape {
	s := d.prefixShape(library, Conda)
	prefix := d.Dir(library)
	s.alias, s.records = prefix, d.Join(prefix, "conda-meta")
	s.include = append(s.include, d.below(library, "include/targets/x64")...)
	s.libdevice = append(s.libdevice, d.below(library, "bin")...)
	d.addPrefix(&s, prefix) // NVIDIA's own channel installed CUDA 11 there.
	if !d.isDir(library) || d.holdsToolkit(prefix) && !d.holdsToolkit(library) {
		s.root, s.alias = prefix, library
	}
	return s
}

// holdsToolkit reports whether a Windows directory is what build tools expect of a root.
func (d *disk) holdsToolkit(dir string) bool {
	return slices.ContainsFunc(d.below(dir, "include/cuda.h", "bin/nvcc.exe"), d.exists)
}
