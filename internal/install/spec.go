package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// spec is a resolve.Order whose version and components have been parsed.
type spec struct {
	resolve.Order
	within version.Range // The order's Version.
	// release is a text such as "12.4.1" if the order names one exact release. Otherwise it is empty.
	release    string
	components []component.Name
	// entries are the names in Require that are not components. They are looked up in NVIDIA's manifest.
	entries []string

	// At most one of locked and packages is set. It then says what to install, instead of components and entries.
	locked   []store.Part // The exact parts, from a lock.
	packages []string     // conda's specifications for a host compiler.
}

const ignoreTheLock = "To ignore the lock, add --no-pin"

// parse calls parseOrder. If the order has a lock file, it also takes the source and this platform's parts from the
// lock, and checks that they satisfy the order.
func (in *Installer) parse(order resolve.Order) (spec, error) {
	s, err := parseOrder(order)
	lock := order.Lock
	if err != nil || lock == nil {
		return s, err
	}
	if s.Source != "" && s.Source != lock.Source {
		err := invalid("%s takes CUDA from %s", lock.File, lock.Source)
		return spec{}, advised{err, "Leave out --from, or run: cuda-env lock --from " + string(s.Source)}
	}
	s.Source, s.locked = lock.Source, lock.Parts(in.platform)
	if len(s.locked) == 0 {
		err := fmt.Errorf("%w CUDA: %s has nothing for %s", ErrUnavailable, lock.File, in.platform)
		return spec{}, advised{err, "To update it, run: cuda-env lock"}
	}
	for _, entry := range s.entries {
		if _, found := findPart(s.locked, entry); !found {
			return spec{}, advised{invalid("%s has no %s", lock.File, entry), ignoreTheLock}
		}
	}
	if problem := in.lockLacks(s); problem != nil {
		err := invalid("%s does not cover the request: %v", lock.File, problem)
		advice := `Add that to the "require:" line of ` + resolve.PinName + ", and run: cuda-env lock\n" + ignoreTheLock
		return spec{}, advised{err, advice}
	}
	return s, nil
}

// lockLacks returns an error such as "it has no cudnn" if an order requires a component that its lock file does not
// have. Only the locked parts get installed, so such an order must fail. gxx is exempt, because the host compiler has a
// directory of its own, and can be installed without the lock.
func (in *Installer) lockLacks(s spec) error {
	named := slices.DeleteFunc(slices.Clone(s.components), func(name component.Name) bool { return name == component.GXX })
	if len(s.Require) == 0 || len(named) == 0 {
		return nil
	}
	return s.Lock.Lacks(in.platform, "", named, nil)
}

func parseOrder(order resolve.Order) (spec, error) {
	within, err := version.ParseRange(order.Version)
	if err != nil {
		return spec{}, invalid("%v", err)
	}
	s := spec{Order: order, within: within}
	bareVersion := strings.TrimLeft(version.Normalize(order.Version), "=v ")
	numbers, _ := version.Numbers(bareVersion)
	if len(numbers) == 3 {
		s.release = fmt.Sprintf("%d.%d.%d", numbers[0], numbers[1], numbers[2])
	}
	if len(order.Require) == 0 {
		s.components = store.DefaultComponents()
	}
	for _, name := range order.Require {
		parsed, err := component.Parse([]component.Name{name})
		entry := strings.ToLower(version.Trim(string(name)))
		switch {
		case err == nil:
			s.components = append(s.components, parsed...)
		case order.Source == store.CondaForge || !redist.IsEntryName(entry):
			return spec{}, invalid("%v", err)
		default:
			s.entries = append(s.entries, entry)
		}
	}
	// Parse the names again as one list, which refuses two versions of one add-on.
	if s.components, err = component.Parse(s.components); err != nil {
		return spec{}, invalid("%v", err)
	}
	return s, nil
}

// minorOf returns a release's major and minor: 12.4 for "12.4.1".
func minorOf(release string) version.Version {
	v, _ := version.Parse(release)
	return v
}

// missing returns the names of the parts that the order needs, except for the names in has.
func (s spec) missing(catalog store.Catalog, has []string) []string {
	if s.locked != nil || s.packages != nil {
		isPresent := func(spec string) bool { return slices.Contains(has, packageName(spec)) }
		return slices.DeleteFunc(append(store.NamesOf(s.locked), s.packages...), isPresent)
	}
	// If the user names the archive of a component, such as libcusparse, treat it as that component, so that its
	// dependencies are installed too.
	var components []component.Name
	for _, row := range component.Table {
		keys := row.Archive.Keys.For(catalog.CUDA)
		if len(keys) > 0 && slices.Contains(s.entries, keys[0]) {
			components = append(components, row.Name)
		}
	}
	components = append(components, s.components...)
	missing := catalog.Missing(components, has)
	if s.RuntimeOnly { // cudart is always installed, because package discover needs it to recognize a toolkit.
		missing = catalog.Needed(append(components, component.CUDART), has)
	}
	for _, entry := range s.entries {
		if !slices.Contains(has, entry) && !slices.Contains(missing, entry) {
			missing = append(missing, entry)
		}
	}
	return missing
}
