package compute

import (
	"cmp"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// build is one compilation of a unit. Its kernels share it.
type build struct {
	done   chan struct{} // Closed once module and err are set.
	module module        // Nil if it failed.
	err    error

	// The device's lock guards these.
	unit    unit
	headers *jitcache.Fingerprint // The state of the included files that it was built from. Nil if that is not known.
	users   int                   // Its open kernels, and the calls that are about to make one.
}

// acquire returns a build of the unit from the present state of its included files. The caller releases it.
// The caller also holds d.building, so the device cannot be closed meanwhile.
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
		previous.users++ // Keep it until we have compared its code with the new.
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
		own.headers = nil // It failed, or a file changed while the compiler read it. The next call must build again.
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

// forgetIfFailed returns the error of a build. The caller holds the device's lock.
func (d *Device) forgetIfFailed(b *build) error {
	if b.err != nil && d.builds[b.unit] == b {
		delete(d.builds, b.unit)
	}
	return b.err
}

// replace chooses between two builds of one unit, both of which the caller holds, and releases the other.
// If their code is the same, the previous one stays. So the kernels of a source whose includes we cannot follow, and which is
// therefore built for each of them, still share their __device__ variables. The caller holds the device's lock.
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

// release frees a build's code if it has no other user, and the device does not keep it for later calls.
// The caller holds the device's lock.
func (d *Device) release(b *build) error {
	b.users--
	if b.users > 0 || b.module == nil || d.builds[b.unit] == b {
		return nil
	}
	delete(d.modules, b.module)
	return cmp.Or(d.engine.wait(), b.module.unload())
}
