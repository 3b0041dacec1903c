package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/probe"
)

// timeout is a duration above zero.
type timeout time.Duration

func timeoutFlag(cmd *cobra.Command) *timeout {
	limit := timeout(probe.DefaultLimit)
	cmd.Flags().Var(&limit, "timeout", "give up on a driver after this `TIME`")
	return &limit
}

func (t *timeout) String() string { return time.Duration(*t).String() }
func (*timeout) Type() string     { return "duration" }

func (t *timeout) Set(text string) error {
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return usageError("it must be a time above 0, such as 10s")
	}
	*t = timeout(limit)
	return nil
}
