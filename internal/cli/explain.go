package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cudaenv/cudaenv/internal/discover"
)

type explanation struct {
	Pin           string          `json:"pin"` // The pin file that was read, or "".
	Tried         []attemptRecord `json:"tried"`
	Installations []verdictRecord `json:"installations"`
}

type attemptRecord struct {
	Step    int      `json:"step"`
	Source  string   `json:"source"`
	Place   string   `json:"place"`
	Roots   []string `json:"roots"`
	Problem string   `json:"problem"`
}

type verdictRecord struct {
	listRecord
	Reason string `json:"reason"`
}

func (a *app) explainCommand() *cobra.Command {
	return a.reportCommand(&cobra.Command{
		Use:     "explain",
		Short:   "Show each place that was tried, and why it won or lost",
		Example: "  cuda-env explain\n  cuda-env explain --replay machine.txt",
	}, a.printExplanation, a.explain)
}

func (a *app) explain(result *discover.Result) (any, error) {
	records, err := listRecords(result)
	if err != nil {
		return nil, err
	}
	e := explanation{Tried: []attemptRecord{}, Installations: []verdictRecord{}}
	if pin := a.resolved.Pin; pin != nil {
		e.Pin = pin.File
	}
	for i, record := range records {
		e.Installations = append(e.Installations, verdictRecord{record, result.Candidates[i].Verdict})
	}
	for _, attempt := range result.Trace {
		roots := []string{}
		for _, in := range attempt.Installations {
			roots = append(roots, in.Root)
		}
		e.Tried = append(e.Tried, attemptRecord{attempt.Step, attempt.Source, attempt.Place, roots, attempt.Problem})
	}
	return e, nil
}

var stepTitles = []string{
	1: "The root that was asked for", 2: "Variables", 3: "nvcc on PATH",
	4: "This process and its environments", 5: "The loader", 6: "The usual places",
}

func (a *app) printExplanation(result *discover.Result) {
	a.printLines(a.resolved.Explain()...)
	step := 0
	for _, attempt := range discover.Condense(result.Trace) {
		if attempt.Step != step {
			step = attempt.Step
			fmt.Fprintf(a.stdout, "%d. %s\n", step, stepTitles[step])
		}
		fmt.Fprintf(a.stdout, "   %s\n", attempt)
	}
	if len(result.Candidates) > 0 {
		a.printLines("")
	}
	for _, candidate := range result.Candidates {
		outcome := "lost"
		if candidate.Installation == result.Chosen {
			outcome = "chosen"
		}
		fmt.Fprintf(a.stdout, "%s %s: %s: %s\n", mark(result, candidate), candidate.Installation, outcome, candidate.Verdict)
	}
}
