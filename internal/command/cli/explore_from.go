package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/driver/search"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/replay"
)

// sampleTools returns the tools of the recorded runs at some paths, with a few of their
// arguments and results. A run that cannot be read is an error, since its tools would be missing.
func sampleTools(cmd *cobra.Command, paths []string) (map[string]search.Tool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	sampled := map[string]search.Tool{}
	read := func(run replay.Run) ([]fsm.Record, error) { return run.Records(guards.Policy{}) }
	in := selection{cmd: cmd}
	err := gather(&in, paths, read, func(records []fsm.Record) { sampleRun(sampled, records) })
	if err == nil && in.faults > 0 {
		err = &Failure{Code: ExitUsage}
	}
	return sampled, err
}

func sampleRun(sampled map[string]search.Tool, records []fsm.Record) {
	var calls []llm.Call
	for _, rec := range records {
		if rec.Reply != nil {
			calls = rec.Reply.Calls
		}
		for i, call := range calls {
			tool := sampled[call.Name]
			if rec.Reply != nil && history.Arguments(call.Args) != nil {
				tool.Args = withSample(tool.Args, call.Args, mostSamples)
			}
			if hasResult := rec.Result != nil && rec.Index == i+1 && !rec.Missing && !rec.NotRun; hasResult && rec.Result.IsError {
				tool.Errors = withSample(tool.Errors, rec.Result.Text, 1)
			} else if hasResult {
				tool.Results = withSample(tool.Results, rec.Result.Text, mostSamples)
			}
			sampled[call.Name] = tool
		}
	}
}

const mostSamples = 3

// withSample adds a new text to a list that has room. In a full list it takes the place of
// the sample that adds least, if it adds more: a rare "verified": false is worth more than
// a third customer who is verified, and an amount of 600 more than a second one of about 20.
func withSample(samples []string, sample string, most int) []string {
	if slices.Contains(samples, sample) {
		return samples
	}
	samples = append(samples, sample)
	if len(samples) <= most {
		return samples
	}
	sizes := make([]string, len(samples))
	kinds := make([]string, len(samples))
	for i, s := range samples {
		sizes[i] = digit.ReplaceAllString(particulars.ReplaceAllString(s, "$1"), "0")
		kinds[i] = strings.ReplaceAll(sizes[i], "0", "")
	}
	for _, shapes := range [][]string{sizes, kinds} {
		for i := most; i > 0; i-- {
			if slices.Index(shapes, shapes[i]) < i {
				return slices.Delete(samples, i, i+1)
			}
		}
	}
	return samples[:most]
}

var (
	// particulars matches the strings in JSON that vary from one call to the next: those that
	// are no keys and no plain words in lower case, such as "pending".
	particulars = regexp.MustCompile(`("[a-z_]*"|"[^"]*"\s*:)|"(?:[^"\\]|\\.)*"`)
	digit       = regexp.MustCompile(`\d`)
)
