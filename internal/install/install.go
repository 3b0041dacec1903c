// Package install puts CUDA toolkits into the store, and removes them. It needs no root, and prints nothing.
//
// An installation has four steps:
//
//  1. Choose a CUDA release, and a directory of the store for it (choose.go).
//  2. Compare what that directory has (inventory.go) with what is wanted (change.go).
//  3. Download and unpack what is missing, outside the directory (nvidia_stage.go, conda_stage.go). This is "staging".
//  4. Add the staged files to the directory (package tree).
//
// The comments of this package use these words:
//
//   - An order (resolve.Order) says what to install: a version, components, and the hardware that they must suit.
//   - A component is what a user asks for, such as nvcc or cublas-dev.
//   - A source is where the files come from: NVIDIA's download site, or the conda channel conda-forge.
//   - A part (store.Part) is one archive from NVIDIA, or one conda package. A component needs one or more parts.
//   - An entry is a key in NVIDIA's manifest, such as "cuda_nvcc". It is also the name of that part.
//   - An add-on is a library with its own releases, apart from CUDA's, such as cuDNN.
//   - A variant is one of several directories of the same CUDA release, which differ in the version of some part.
//   - A receipt (tree.Receipt) is the file in each directory that lists what we installed there.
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
	// Report gets status lines and the progress of downloads. It may be nil.
	Report Reporter
	// Reinstall makes Install fetch the whole toolkit again, and replace the files that the user has changed.
	Reinstall bool
	// InLibrary means that errors go to the user of another program, through package provide. They then name neither
	// the cuda-env command nor its flags.
	InLibrary bool

	platform store.Platform
	// site opens NVIDIA's download site or its mirror. It is a function so that an invalid CUDA_ENV_MIRROR is an error
	// only when something must be downloaded. Tests replace it.
	site func() (*fetch.Site, error)
}

// New returns an installer that takes NVIDIA's archives from the mirror that the environment names, or else from NVIDIA's site.
func New(home store.Store) *Installer {
	address := cmp.Or(version.Trim(os.Getenv(fetch.MirrorVariable)), origin.Site)
	return &Installer{Store: home, platform: home.Platform(), site: func() (*fetch.Site, error) { return fetch.New(address) }}
}

// Reporter tells the user what is happening.
type Reporter interface {
	// Status shows one line. The line never contains a path, because a path can hold text such as "##vso[...]", which a
	// CI service would run as a command.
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

// Install adds the parts that an order needs and the store does not have, and restores any files that the chosen
// toolkit has lost. It returns the plan that it carried out.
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
	// Check this before taking the store's lock, so that it works in a read-only store, and does not wait while another
	// toolkit is being installed.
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

// stage checks that a plan's directories are writable, and asks in.Approve. It then downloads and unpacks the parts.
// The result has one element for each of plan.changes.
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

// Sizes returns the store's toolkits, and the size of each in bytes. The size is 0 if the toolkit's receipt cannot be
// read.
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
