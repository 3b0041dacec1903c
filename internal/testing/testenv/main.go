package testenv

import (
	"fmt"
	"os"
	"testing"
)

// MainWithOwnCache is the TestMain of a package that compiles kernels. It keeps them out of the user's cache.
func MainWithOwnCache(m *testing.M) {
	const variable = "CUDA_ENV_CACHE_DIR"
	if InChild() && os.Getenv(variable) != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "cudaenv-test-cache")
	if err == nil {
		err = os.Setenv(variable, dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_ = os.Unsetenv("CUDA_ENV_NO_CACHE")
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}
