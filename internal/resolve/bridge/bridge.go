// Package bridge lets package provide convert to and from package toolkit's types, without adding to toolkit's API.
// Package toolkit sets the functions when it is initialized. It imports this package, so they cannot name its types.
package bridge

import (
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

var (
	// Options returns what a toolkit.Finder asks for.
	Options func(finder any) (resolve.Options, error)
	// Toolkit returns an installation as a *toolkit.Toolkit.
	Toolkit func(*discover.Installation) any
)
