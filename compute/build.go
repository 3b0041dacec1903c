package compute

import (
	"cmp"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// build is one compilation of a unit, which is a source with its options. Every Kernel that was made from it uses its module.
type build struct {
	done   chan struct{} // Closed once module and err are set.
	module module        // Nil if it failed.
	err    error

	// The device's lock guards these.
	unit    unit
	headers *jitcache.Fingerprint // The state of the included files that it was built from. Nil if that is not known.
	users   int                   // The number of open Kernels that use it, plus the calls of Device.Kernel that hold it.
}

// acquire returns a build of the unit. It reuses the device's last build if no included file has changed since, and
// otherwise compiles. After a success, the caller must call d.release on the build when it no longer needs it.
// The caller holds d.building, so the device cannot be closed meanwhile.
func (d *Device) acquire(unit unit, noCache bool) (*build, error) {
	if err := d.lock(); err != nil {
		return nil, err
	}
	d.mu.Unlock()
	if noCache {
		own := &build{users: 1}
		d.compile(own, unit, true)
		return own, own.err
	}

	headers := d.engine.fingerprint(unit)
	d.mu.Lock()
	previous := d.builds[unit]
	if previous != nil && previous.headers.Equal(headers) {
		previous.users++
		d.mu.Unlock()
		<-previous.done
		return previous, previous.err
	}
	if previous != nil {
		previous.users++ // Keep its module loaded until replace has compared it with the new one.
	}
	own := &build{done: make(chan struct{}), unit: unit, headers: headers, users: 1}
	defer close(own.done)
	d.builds[unit] = own
	d.mu.Unlock()

	d.compile(own, unit, false)
	isCurrent := own.err == nil && headers.Equal(d.engine.fingerprint(unit))
	if previous != nil {
		<-previous.done
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if !isCurrent {
		own.headers = nil // The build failed, or a header changed during it. The next call must build again.
	}
	if previous == nil {
		return own, d.forgetIfFailed(own)
	}
	return d.replace(previous, own)
}

func (d *Device) compile(own *build, unit unit, noCache bool) {
	built, err := d.engine.build(unit, noCache)
	d.mu.Lock()
	defer d.mu.Unlock()
	own.err = err
	if err == nil {
		own.module = built
		d.modules[built] = struct{}{}
	}
}

// forgetIfFailed removes a failed build from d.builds, and returns its error. The caller holds the device's lock.
func (d *Device) forgetIfFailed(b *build) error {
	if b.err != nil && d.builds[b.unit] == b {
		delete(d.builds, b.unit)
	}
	return b.err
}

// replace chooses between two builds of one unit, both of which the caller holds, and releases the other.
// The caller holds the device's lock.
//
// If both have the same code, it chooses previous. This matters when we cannot tell which headers a source reads, as with
// "#include MACRO". Such a source is compiled again for each kernel, but its kernels must still share one module, so
// that they see the same __device__ variables.
func (d *Device) replace(previous, own *build) (*build, error) {
	if own.err != nil || previous.err != nil || !own.module.equal(previous.module) {
		return own, cmp.Or(d.forgetIfFailed(own), d.release(previous))
	}
	previous.headers = own.headers
	if d.builds[own.unit] == own {
		d.builds[own.unit] = previous
	}
	return previous, d.release(own)
}

// release ends one use of a build. It unloads the module if that was the last use and the build is not in d.builds.
// The caller holds the device's lock.
func (d *Device) release(b *build) error {
	b.users--
	if b.users > 0 || b.module == nil || d.builds[b.unit] == b {
		return nil
	}
	delete(d.modules, b.module)
	return cmp.Or(d.engine.wait(), b.module.unload())
}
