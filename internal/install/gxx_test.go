package install

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

func TestAHostCompilerNeedsAStoreWithoutSpaces(t *testing.T) {
	assert.NoError(t, checkCompilerHome(store.At(host.Real(), "/home/ann/store")))
	assert.ErrorIs(t, checkCompilerHome(store.At(host.Real(), "/home/ann lee/store")), ErrUnavailable)
}
