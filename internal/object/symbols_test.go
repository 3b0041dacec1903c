package object_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/object"
)

// Package inspect compares the symbols of real files with what the loader makes of them.

func TestFamily(t *testing.T) {
	for symbol, family := range map[string]string{
		"ncclMemFree": "nccl", "cuInit": "cu", "MPI_Init": "MPI", "__nvJitLinkAddData_12_4": "nv", "core_v2": "core",
		"_ZN3c104cuda9SetDeviceEi": "c10", "_ZNK2at6Tensor4sizeEl": "at", "_ZTVN5torch8autograd4NodeE": "torch",
		"_ZNSt6vectorIiE5clearEv": "", "_Z4mainv": "", "_ZN99a": "a", "": "",
	} {
		assert.Equal(t, family, object.Family(symbol), symbol)
	}
}

func FuzzReadSymbols(f *testing.F) {
	f.Add([]byte("MZ"))
	if small, err := os.ReadFile("/usr/bin/true"); err == nil {
		f.Add(small)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := object.Read(bytes.NewReader(data), int64(len(data)), "lib.so"); err != nil {
			return
		}
		symbols, err := object.ReadSymbols(bytes.NewReader(data))
		if err != nil {
			require.True(t, errors.Is(err, object.ErrDamaged) || errors.Is(err, errors.ErrUnsupported), err)
			return
		}
		for _, wanted := range symbols.Imports {
			require.True(t, bytes.Contains(data, []byte(wanted.Name+"\x00")), wanted)
		}
	})
}
