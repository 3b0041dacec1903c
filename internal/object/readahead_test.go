package object

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadAheadAgreesWithTheFile(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	content := make([]byte, 100_000)
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	file := bytes.NewReader(content)
	ahead := &readAhead{file: file}
	for range 2000 {
		length, offset := 1+random.IntN(1<<random.IntN(17)), random.Int64N(102_000)-1000
		want, got := make([]byte, length), make([]byte, length)
		wantSize, wantErr := file.ReadAt(want, offset)
		gotSize, gotErr := ahead.ReadAt(got, offset)
		require.Equal(t, []any{wantSize, wantErr}, []any{gotSize, gotErr}, "%d bytes at %d", length, offset)
		require.True(t, bytes.Equal(want, got), "%d bytes at %d", length, offset)
	}
}
