package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/store"
)

// restoreLock is the advice about a wrong lock file for a user who does not have the cuda-env command.
const restoreLock = "Get a matching copy of the lock file from the project's authors"

// readLock returns the lock file beside the pin, or nil if there is none. A lock that is damaged, or that no longer
// satisfies the pin, is an error. If we ignored it, this user would silently get another toolkit than the rest of the
// team.
func (r *Request) readLock() (*lockfile.Lock, error) {
	lock, err := lockfile.Read(r.Machine, host.Paths(r.Machine).Dir(r.Pin.File))
	if err == nil && lock != nil {
		err = lock.Check(r.platform(), r.Pin.Version, r.Pin.Require, r.Pin.GPUs)
	}
	if err == nil {
		return lock, nil
	}
	message := err.Error()
	if r.InLibrary {
		message = lockfile.Problem(err) + ". " + restoreLock
	}
	return nil, &discover.Error{Message: message, Causes: []error{discover.ErrInvalid, err}}
}

func (r *Request) platform() store.Platform {
	return store.Platform{OS: r.Machine.OS(), Arch: r.Machine.Arch()}
}

// checkLockedMajor refuses a framework or a file that cannot use the locked release.
func (r *Request) checkLockedMajor(lock *lockfile.Lock) error {
	remedy := "add --no-pin to ignore the lock, or change the pin and run cuda-env lock"
	if r.InLibrary {
		remedy = "the lock file does not belong to this build. " + restoreLock
	}
	major := minorOf(lock.Release).Major
	switch {
	case r.Framework != nil && r.Framework.CUDA.Major != major:
		return invalid("%s, but %s was built for CUDA %s: %s", describeLock(lock), r.Framework, r.Framework.CUDA, remedy)
	case r.File != nil && len(r.File.Missing()) > 0 && !r.File.allows(strconv.Itoa(major)):
		return invalid("%s, but %s: %s", describeLock(lock), r.File, remedy)
	}
	return nil
}

func describeLock(lock *lockfile.Lock) string { return lock.File + " locks CUDA " + lock.Release }

var errNotLockedFiles = errors.New("it does not have the locked files")

// restrictToLock makes a query choose only the store's copy of the locked toolkit. Even a toolkit of the same release
// elsewhere on the machine does not count, because nothing shows that it has the same bytes.
func (r *Request) restrictToLock(query discover.Query) discover.Query {
	installed := false
	if home, err := store.Locate(r.Machine); err == nil {
		var toolkit store.Toolkit
		toolkit, installed = r.Lock.Toolkit(home)
		query.Locked = toolkit.Dir
		query.LockedCompilers = r.Lock.CompilerDirs(home)
	}
	if installed {
		return query
	}
	return accepting(query, func(*discover.Installation) error { return errNotLockedFiles })
}

// lockLacks returns an error if the lock does not have a component of the request, or if its release is outside the
// range versions.
func (r *Request) lockLacks(lock *lockfile.Lock, versions string) error {
	required, err := component.Parse(r.required())
	if err != nil {
		return err
	}
	return lock.Lacks(r.platform(), versions, slices.Concat(required, r.Pin.Require), nil)
}

// adviceForLock is the sentence of the not-found error for a project with a lock.
func (r *Request) adviceForLock() string {
	if problem := r.lockLacks(r.Lock, ""); problem != nil {
		return fmt.Sprintf("The lock does not cover the request: %v. Add that to the \"require:\" line of %s, and run: cuda-env lock", problem, r.Pin.File)
	}
	return "To fix this, run: cuda-env install"
}

// installLock returns the fix that installs the locked toolkit. It replaces attempt.install for a request with a lock.
func (a attempt) installLock() Fix {
	fit := a.plainOrder("").withHardware(a.need.Hardware).fitOf(a.Lock.Release)
	problem := a.lockLacks(a.Lock, a.need.Version)
	_, err := discover.Find(a.restrictToLock(discover.Query{Machine: a.Machine}))
	isInstalled := err == nil
	if isInstalled && a.need.Instead != nil {
		// A lock allows only one toolkit, so that is the faulty one, and installing it again would change nothing.
		problem = errNotBetter
	}
	if problem != nil || !a.improves(fit) {
		return Fix{Reason: fmt.Errorf("%s, which would not solve the problem", describeLock(a.Lock))}
	}
	installer := advice.Installer{Manager: advice.CUDAEnv, Windows: host.Paths(a.Machine).Windows}
	return Fix{
		Kind:    Install,
		Release: minorOf(a.Lock.Release),
		Flawed:  !isPerfect(fit),
		Advice:  installer.Install(),
		choice:  a.choiceOf(""),
	}
}
