package install

import (
	"context"

	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Ensure installs what a request lacks, from a source that may be empty. It does nothing, and uses no network, if a
// toolkit anywhere on the machine serves the request. It calls warn, before any download, with each warning for the user.
func (in *Installer) Ensure(ctx context.Context, request *resolve.Request, source store.Source, warn func(string)) error {
	// A library that was just added to an installed toolkit may prove too old for the request's file.
	// The next order then asks for a newer release.
	var previous *resolve.Order
	for {
		if present, err := request.Present(); present != nil || err != nil {
			return err
		}
		order, warnings, err := request.Order(source)
		if previous == nil {
			for _, warning := range warnings {
				warn(warning)
			}
		}
		if err != nil || previous != nil && order.Version == previous.Version {
			return err
		}
		if _, err := in.Install(ctx, order); err != nil {
			return err
		}
		previous = &order
	}
}
