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

// spec is an order that has been parsed.
type spec struct {
	resolve.Order
	within version.Range
	// release is set if the order names exactly one, with its patch number.
	release    string
	components []component.Name
	// entries are the names in Require that are not components. They are looked up in NVIDIA's manifest.
	entries []string
}

func parseOrder(order resolve.Order) (spec, error) {
	within, err := version.ParseRange(order.Version)
	if err != nil {
		return spec{}, invalid("%v", err)
	}
	s := spec{Order: order, within: within}
	if numbers, _ := version.Numbers(strings.TrimLeft(version.Normalize(order.Version), "=v ")); len(numbers) == 3 {
		s.release = fmt.Sprintf("%d.%d.%d", numbers[0], numbers[1], numbers[2])
	}
	if len(order.Require) == 0 {
		s.components = []component.Name{component.NVCC, component.NVRTC.Dev()}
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
	return s, nil
}

func minorOf(release string) version.Version {
	v, _ := version.Parse(release)
	return v
}

// missing returns the names of the parts that a toolkit needs for the order, besides those that it has.
func (s spec) missing(catalog store.Catalog, has []string) []string {
	// An entry such as libcusparse stands for a component, whose dependencies must come too.
	var components []component.Name
	for _, row := range component.Table {
		if keys := row.Archive.Keys.For(catalog.CUDA); len(keys) > 0 && slices.Contains(s.entries, keys[0]) {
			components = append(components, row.Name)
		}
	}
	components = append(components, s.components...)
	missing := catalog.Missing(components, has)
	if s.RuntimeOnly { // cudart always comes, because the search recognizes a toolkit by it.
		var needed []string
		for _, name := range component.WithNeeds(append(components, component.CUDART)...) {
			needed = append(needed, catalog.PartsOf(name)...)
		}
		missing = slices.DeleteFunc(missing, func(part string) bool { return !slices.Contains(needed, part) })
	}
	for _, entry := range s.entries {
		if !slices.Contains(has, entry) && !slices.Contains(missing, entry) {
			missing = append(missing, entry)
		}
	}
	return missing
}
