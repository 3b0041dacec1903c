// Package bridge lets package provide convert between package resolve's types and package toolkit's, without adding
// public names to package toolkit.
//
// Package toolkit assigns the two functions when it is initialized. They use "any" for toolkit.Finder and
// *toolkit.Toolkit, because importing package toolkit here would be an import cycle.
package bridge

import (
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

var (
	// Options converts a toolkit.Finder to the options of package resolve.
	Options func(finder any) (resolve.Options, error)
	// Toolkit returns an installation as a *toolkit.Toolkit.
	Toolkit func(*discover.Installation) any
)
