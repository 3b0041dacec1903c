package install

import (
	"context"
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// source is a place that toolkits come from: see the types nvidia and conda. A value caches what it has read, and is
// used for only one call of an Installer's method.
type source interface {
	// releases returns the releases that the source may have, the newest first. Unless onlyCertain is set, the list
	// may include guesses, for which choose then returns errNoRelease.
	releases(ctx context.Context, s spec, onlyCertain bool) ([]string, error)
	// choose turns the names of parts into exact archives or packages. conda adds their dependencies.
	choose(ctx context.Context, q question) ([]store.Part, error)
	// address returns the URL of a part without credentials, or "" if we do not download it ourselves.
	address(part store.Part) string
	// stage downloads, verifies and unpacks parts that are meant for a toolkit.
	stage(ctx context.Context, u *update, toolkit store.Toolkit, parts []store.Part) ([]tree.Staged, error)
	fmt.Stringer
}

// question is the argument of source.choose: which parts are wanted, for which release and platform.
type question struct {
	spec
	release  string
	platform store.Platform
	names    []string // The names of archives, or conda specifications such as "sysroot_linux-64=2.28".
	// keep are the parts that the toolkit has already. The answer must not change their versions.
	keep []store.Part
	// forLock asks for an answer that has every checksum, and does not depend on this machine.
	forLock bool
}

// Errors of choose.
var (
	// errNoRelease means that the source does not have the release at all.
	errNoRelease = errors.New("no such release")
	// errNoPlatform means that the release has no toolkit for the platform. The platform's name follows this text.
	errNoPlatform = errors.New("its manifest has nothing for")
	// errNoFit means that the release exists, but an add-on or a package does not go with it. Another release may do.
	errNoFit = errors.New("the parts do not fit together")
)

func (in *Installer) source(name store.Source) (source, error) {
	if name == store.CondaForge {
		return findConda(in)
	}
	return openNVIDIA(in)
}
