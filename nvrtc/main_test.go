package nvrtc_test

import (
	"testing"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.MainWithOwnCache(m) }
