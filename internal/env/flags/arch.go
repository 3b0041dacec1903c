package flags

import (
	"fmt"
	"slices"
)

// A Target is the code that one GPU needs.
type Target struct {
	Architecture int  // 90 for compute capability 9.0.
	PTX          bool // The toolkit has no cubin that the GPU runs.
}

func arch(r Request) ([]string, error) {
	var options []string
	for _, target := range r.Targets {
		code := "sm"
		if target.PTX {
			code = "compute"
		}
		if option := fmt.Sprintf("-gencode=arch=compute_%d,code=%s_%[1]d", target.Architecture, code); !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	return options, nil
}
