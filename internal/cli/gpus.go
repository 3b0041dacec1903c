package cli

import (
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
)

// gpuList is the value of --gpu, which may be repeated.
type gpuList []compat.GPU

func (*gpuList) Type() string { return "list" }

func (l *gpuList) String() string { return compat.JoinGPUs(*l) }

func (l *gpuList) Set(text string) (err error) {
	*l, err = compat.ParseGPUs(l.String() + "," + text)
	return err
}

// driverVersion is the value of --driver. Empty text leaves it unknown.
type driverVersion struct{ version.Version }

func (*driverVersion) Type() string { return "version" }

func (d *driverVersion) Set(text string) (err error) {
	if version.Trim(text) != "" {
		d.Version, err = compat.ParseDriver(text)
	}
	return err
}
