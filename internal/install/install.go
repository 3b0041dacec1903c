// Package install puts CUDA toolkits into the store, and removes them. It needs no root, and prints nothing.
//
// An installation has four steps: choose a release (choose.go), compare its directory with the order (change.go),
// let a source unpack what is missing outside the toolkit (nvidia_stage.go, conda_stage.go), and add that (package tree).
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/origin"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// ErrUnavailable is matched by the error for a release or a component that the source does not have.
var ErrUnavailable = errors.New("cannot install")

// Installer changes one store. Its methods are safe to call from many goroutines and processes.
type Installer struct {
	Store store.Store
	// Approve, unless nil, sees each plan that has downloads before the first one starts. An error from it ends the
	// installation. The store is locked meanwhile, so concurrent installations of the same toolkit ask only once.
	Approve func(Plan) error
	// Report may be nil.
	Report Reporter
	// Reinstall makes Install fetch the whole toolkit again, and replace the files that the user has changed.
	Reinstall bool
	// InLibrary keeps the command and its flags out of errors, for people who do not have it.
	InLibrary bool

	platform store.Platform
	// site gives NVIDIA's site or its mirror. It is called only when something must be fetched from there.
	site func() (*fetch.Site, error)
}

// New returns an installer that takes NVIDIA's archives from the mirror that the environment names, or else from NVIDIA's site.
func New(home store.Store) *Installer {
	address := cmp.Or(version.Trim(os.Getenv(fetch.MirrorVariable)), origin.Site)
	return &Installer{Store: home, platform: home.Platform(), site: func() (*fetch.Site, error) { return fetch.New(address) }}
}

// Reporter tells the user what is happening.
type Reporter interface {
	// Status shows one line. The line never contains a path, which a CI service could take for a command.
	Status(line string)
	// Progress starts a download of total bytes. Many goroutines may call advance.
	Progress(total int64) (advance func(bytes int), finish func())
}

type silent struct{}

func (silent) Status(string)                      {}
func (silent) Progress(int64) (func(int), func()) { return func(int) {}, func() {} }

func (in *Installer) report() Reporter {
	if in.Report == nil {
		return silent{}
	}
	return in.Report
}

// Plan works out what Install would do, and changes nothing. It uses the network only if the store lacks something.
func (in *Installer) Plan(ctx context.Context, order resolve.Order) (Plan, error) {
	s, err := in.parse(order)
	if err != nil {
		return Plan{}, in.explain(s, err)
	}
	plan, err := in.plan(ctx, s)
	return plan, in.explain(s, err)
}

// Install adds what the store lacks of an order, restores what the toolkit has lost, and returns what it did.
func (in *Installer) Install(ctx context.Context, order resolve.Order) (Plan, error) {
	s, err := in.parse(order)
	if err != nil {
		return Plan{}, in.explain(s, err)
	}
	plan, err := in.install(ctx, s)
	return plan, in.explain(s, err)
}

func (in *Installer) install(ctx context.Context, s spec) (Plan, error) {
	in.tidy(ctx)
	// This needs no lock, so it works in a read-only store, and while another toolkit is being installed.
	if plan, done, err := in.alreadyInstalled(s); done || err != nil {
		return plan, err
	}
	u, err := in.beginUpdate(ctx)
	if err != nil {
		return Plan{}, err
	}
	defer u.end()
	// Plan only now: the process that held the lock before us may have installed the same toolkit.
	plan, err := in.plan(ctx, s)
	if err != nil {
		return Plan{}, cancelledOr(ctx, err)
	}
	if err := in.carryOut(ctx, u, plan); err != nil {
		return Plan{}, err
	}
	if after, err := in.takeInventory(plan.Toolkit); err == nil {
		plan.Changed = after.changed
	}
	return plan, nil
}

func (in *Installer) carryOut(ctx context.Context, u *update, plan Plan) error {
	outcome := "nothing was installed"
	staged, err := in.stage(ctx, u, plan)
	for i := 0; err == nil && i < len(staged); i++ {
		if i > 0 {
			outcome = "only the host compiler was installed"
		}
		err = plan.changes[i].tree.Add(ctx, staged[i], in.Reinstall)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", outcome, cancelledOr(ctx, err))
	}
	return nil
}

// stage downloads and unpacks the parts for each of a plan's changes, once the plan is known to be possible and is approved.
func (in *Installer) stage(ctx context.Context, u *update, plan Plan) (staged [][]tree.Staged, err error) {
	for _, c := range plan.changes {
		if err := u.prepare(ctx, c.toolkit); err != nil {
			return nil, err
		}
	}
	if len(plan.Downloads) > 0 {
		if in.Approve != nil {
			if err := in.Approve(plan); err != nil {
				return nil, err
			}
		}
		in.report().Status(fmt.Sprintf("Installing %s: %s", plan.What(), plan.Summary()))
		in.report().Status(plan.Licence())
	}
	for _, c := range plan.changes {
		parts, err := c.stage(ctx, u)
		if err != nil {
			return nil, err
		}
		staged = append(staged, parts)
	}
	return staged, nil
}

// Sizes returns the store's toolkits, and the bytes that each takes. That is 0 for one whose receipt cannot be read.
func (in *Installer) Sizes() (toolkits []store.Toolkit, sizes []int64, err error) {
	toolkits, err = in.Store.Installed()
	trees := make([]*tree.Tree, len(toolkits))
	for i, toolkit := range toolkits {
		t, _ := tree.Open(toolkit.Dir)
		trees[i] = cmp.Or(t, new(tree.Tree))
	}
	return toolkits, tree.Sizes(trees), err
}

// Releases returns the releases of a source that fit an order's version and hardware, the newest first.
func (in *Installer) Releases(ctx context.Context, order resolve.Order) ([]string, error) {
	s, err := in.parse(order)
	if err != nil {
		return nil, in.explain(s, err)
	}
	from, err := in.source(s.Source)
	if err != nil {
		return nil, err
	}
	all, err := from.releases(ctx, s, true)
	if err != nil {
		return nil, in.explain(s, err)
	}
	fitting, err := s.Rank(all)
	if err == nil && len(fitting) == 0 {
		err = in.explain(s, noRelease(s, from))
	}
	return slices.DeleteFunc(all, func(release string) bool { return !slices.Contains(fitting, release) }), err
}
