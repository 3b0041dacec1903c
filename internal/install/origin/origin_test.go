package origin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/install/origin"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestEveryTestThatCouldDownloadLacksTheSite(t *testing.T) {
	const module = "github.com/cudaenv/cudaenv"
	assert.Empty(t, origin.Site)
	var checked []string
	for line := range strings.Lines(testenv.Go(t, nil, "list", "-test", "-f", "{{.ImportPath}} {{join .Deps \" \"}}", "./...")) {
		packages := strings.Fields(line)
		if program := packages[0]; strings.HasSuffix(program, ".test") && slices.Contains(packages, module+"/internal/install/origin") {
			checked = append(checked, program)
			assert.True(t, slices.Contains(packages, module+"/internal/testing/testenv"), "%s must import testenv", program)
		}
	}
	assert.Contains(t, checked, module+"/internal/cli.test")
}
