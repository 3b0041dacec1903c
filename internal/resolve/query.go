package resolve

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// Query returns the search for the request.
func (r *Request) Query() discover.Query {
	query := discover.Query{Machine: r.Machine, Root: r.Root, Version: r.Version, Require: r.Require, Strict: r.Strict}
	var origins []string
	if len(r.fromPin) == 1 && r.Version != "" && len(r.Require) > 0 { // An option gave the other.
		origins = append(origins, "the options, with "+r.fromPin[0]+" from "+r.Pin.File)
	} else if len(r.fromPin) > 0 {
		origins = append(origins, r.Pin.File)
	}
	if r.Framework != nil {
		origins = append(origins, fmt.Sprintf("--for-python: %s was built for CUDA %s", r.Framework, r.Framework.CUDA))
		if single, ok := version.Parse(r.Version); !ok || single.Major != r.Framework.CUDA.Major {
			query.Version = strings.TrimPrefix(r.Version+","+strconv.Itoa(r.Framework.CUDA.Major), ",")
		}
		query.Prefer, query.Review = r.Framework.distance, r.Framework.checkCompiler
	} else if r.CheckPython {
		query.Review = r.checkFramework
	}
	query.Origin = strings.Join(origins, ", and by ")
	return query
}

// distance ranks the toolkits of the framework's major, with 0 for the best possible one. Being able to build comes
// before the minor, because PyTorch's own wheels always have its exact minor, but no nvcc.
func (f *Framework) distance(in *discover.Installation) int {
	const unknownMinor, noNVCC, incomplete = 200, 1000, 2000
	distance := 0
	switch gap := in.Version.Minor - f.CUDA.Minor; {
	case !f.CUDA.Exact():
	case !in.Version.Exact():
		distance = unknownMinor
	case gap > 0: // Of two that are equally near, the older is safer: its code runs with the framework's own libraries.
		distance = 2*gap + 1
	default:
		distance = -2 * gap
	}
	if in.NVCC == "" {
		distance += noNVCC
	}
	if !in.Complete() {
		distance += incomplete
	}
	return distance
}

// checkCompiler warns if the best toolkit for PyTorch cannot build its extensions. The other frameworks need no nvcc.
func (f *Framework) checkCompiler(in *discover.Installation) []discover.Warning {
	if f.Name != PyTorch || in.NVCC != "" {
		return nil
	}
	return frameworkWarning("%s has no nvcc, which %s needs to build extensions: run `cuda-env install --for-python`", in, f)
}

// checkFramework warns of a toolkit that --for-python would not accept.
func (r *Request) checkFramework(in *discover.Installation) []discover.Warning {
	for framework := range frameworks(r.Machine) {
		if in.Version.Known() && in.Version.Major != framework.CUDA.Major {
			return frameworkWarning("the active Python's %s was built for CUDA %s, but %s was chosen: to build for it, choose with --for-python instead",
				framework.withVersion(r.Machine), framework.CUDA, in)
		}
		break // --for-python follows the first.
	}
	return nil
}

func frameworkWarning(format string, args ...any) []discover.Warning {
	return []discover.Warning{{Kind: discover.FrameworkDisagrees, Text: fmt.Sprintf(format, args...)}}
}
