package cli_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every run pays for every package's initialization. One compiled regular expression allocates several KiB.
func TestOurPackagesDoLittleAtStartUp(t *testing.T) {
	trace := newTerminal(t).with("GODEBUG=inittrace=1").run("cuda-env", "version").stderr
	packages := regexp.MustCompile(`(?m)^init (\S+/cudaenv/\S+) .* (\d+) bytes`).FindAllStringSubmatch(trace, -1)
	require.NotEmpty(t, packages, trace)
	for _, match := range packages {
		allocated, err := strconv.Atoi(match[2])
		require.NoError(t, err)
		assert.LessOrEqual(t, allocated, 2<<10, "%s: build its tables on first use, with sync.OnceValue", match[1])
	}
}
