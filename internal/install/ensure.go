package install

import (
	"context"

	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Ensure installs a toolkit for a request, unless one anywhere on the machine already satisfies it. In that case it
// uses no network. An empty source means the default one. It calls warn with each warning for the user, before any
// download.
func (in *Installer) Ensure(ctx context.Context, request *resolve.Request, source store.Source, warn func(string)) error {
	// One installation may not be enough. For example, we add cuBLAS to an installed CUDA 12.0, and then find that the
	// program given with --for-file needs a symbol of a later cuBLAS. request.Order then asks for a newer release. The
	// loop ends when the version that it asks for stays the same.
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
		isRepeated := previous != nil && order.Version == previous.Version
		if err != nil || isRepeated {
			return err
		}
		if _, err := in.Install(ctx, order); err != nil {
			return err
		}
		previous = &order
	}
}
