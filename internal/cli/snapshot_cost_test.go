package cli

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/toolkit"
)

// statCounter counts the questions about files that reach a machine.
type statCounter struct {
	host.Machine
	count *int
}

func (c statCounter) Stat(path string) (fs.FileInfo, error) {
	*c.count++
	return c.Machine.Stat(path)
}

func TestSnapshotsWorkGrowsLinearlyWithTheToolkits(t *testing.T) {
	t.Parallel()
	work := func(toolkits int) (count int) {
		parts := []string{"env UNREAD=1"}
		for i := range toolkits {
			root := fmt.Sprint("/opt/cuda-", i)
			// Commands fail on the one without a compiler, and then look for other toolkits to suggest.
			parts = append(parts, []string{sketch.Installer(root, "12.9"), sketch.Plain(root, "12.4")}[i%2])
		}
		// The recorder remembers its answers, so count between it and the commands.
		counted := func(choice snapshot.Choice) (questions []snapshot.Question) {
			for _, question := range replayQuestions(choice) {
				questions = append(questions, func(m host.Machine) string { return question(statCounter{m, &count}) })
			}
			return questions
		}
		_, err := snapshot.Record(sketch.Machine(t, "linux", parts...), toolkit.Finder{}, counted)
		require.NoError(t, err)
		return count
	}
	few, more, most := work(2), work(6), work(10)
	assert.InEpsilon(t, more-few, most-more, 0.02, "each further toolkit costs the same")
}
