// Package hook guards a coding agent through its hooks. Each event is answered by
// a new process, which takes up the run's machine where the last one left it. The
// package also puts the hooks into a client's settings.
package hook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

// Hook answers the events of one client.
type Hook struct {
	Client     *Client
	ConfigFile string
	Sets       []string
	Checks     []string
	Dir        string // where checks run; by default the top of the session's project
	Journals   string // by default the state folder
	// Project says that the three paths above start at the top of the session's project.
	Project bool
	Notify  string // a shell command for each pause and halt
	Watch   bool   // report, and change nothing
	// FailClosed says that the config has a safety rule, for when it cannot be read.
	FailClosed bool
	// Log gets a line for each fault, and with Watch for each verdict.
	Log io.Writer
}

// Answer returns the answer to the event in input. A fault of its own lets the
// agent go on with a warning, unless the policy has a safety rule: then a call that
// cannot be judged is denied.
func (h *Hook) Answer(ctx context.Context, input []byte) Output {
	ev, eventErr := parseEvent(input)
	k := h.Client.events[ev.Name]
	if k == unknownEvent && (ev.Name != "" || ev.OtherName != nil || ev.OtherSession != nil) {
		return Output{} // It is of another client, whose events we cannot read.
	}
	if h.Project {
		h = h.in(h.Client.projectFolder(ev.Cwd))
	}
	var c config.Config
	warnings, configErr := c.Load(h.ConfigFile, h.Sets...)

	var a answer
	err := cmp.Or(configErr, eventErr, ev.check(k), h.Client.checkUnseen(&c.Policy))
	if err == nil {
		a, err = h.drive(ctx, &ev, k, &c, warnings)
	}
	if err != nil {
		fault := "agentfsm: " + text.Line(err.Error())
		fmt.Fprintln(h.Log, fault)
		a = answer{notes: []string{fault}}
		guarded := h.FailClosed || perform.HasSafetyRule(c.Policy) || configErr != nil && h.mentionsSafetyRule()
		if guarded && (k == beforeCall || k == unknownEvent) {
			a.deny = "This call was not run: a safety rule is set, and the call could not be judged. Tell the user this: " + fault
		}
	}
	if h.Watch {
		return Output{}
	}
	return h.Client.spell(&ev, a)
}

// in returns the hook with its paths resolved in a folder.
func (h Hook) in(top string) *Hook {
	for _, path := range []*string{&h.ConfigFile, &h.Dir, &h.Journals} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(top, *path)
		}
	}
	return &h
}

// mentionsSafetyRule looks through the words of a config that could not be loaded.
func (h *Hook) mentionsSafetyRule() bool {
	key := regexp.MustCompile(`(?m)^[^#\n]*\b(?:rules|workflow|approval)\b`)
	data, _ := os.ReadFile(h.ConfigFile) // a file that cannot be read mentions nothing
	return key.Match(text.Decode(data)) || slices.ContainsFunc(h.Sets, key.MatchString)
}

// drive takes the event through the run's machine.
func (h *Hook) drive(ctx context.Context, ev *event, k kind, c *config.Config, warnings []string) (a answer, err error) {
	// A panic would exit with 2, which tells every client to block.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	folder := h.Journals
	if folder == "" {
		folder, err = journalfile.StateFolder()
	}
	if err != nil {
		return answer{}, err
	}
	id := h.runID(ev.Session, ev.Agent)
	// Claude Code also reports the end of helpers of its own, which made no call.
	needsRun := k == compaction || k == sessionEnd || k == beforeStop && ev.Agent != ""
	if needsRun && !journalfile.Exists(folder, id) {
		return answer{}, nil
	}

	r := &run{hook: h, event: ev, config: c, warnings: warnings, folder: folder, id: id}
	if k == beforeStop {
		err = r.stop(ctx)
		return r.answer, err
	}
	work := map[kind]func(){
		userPrompt: r.prompt, beforeCall: r.beforeCall, afterCall: r.afterCall, afterBatch: r.afterBatch, compaction: r.forget, sessionEnd: r.end,
	}
	err = r.locked(ctx, work[k])
	return r.answer, err
}

// runID names the run of an agent in a session. Hooks with other flags, such as a
// user's and a project's, each get every event. They keep runs of their own, or
// they would count each call twice.
func (h *Hook) runID(session, agent string) string {
	return shortHash(fmt.Appendf(nil, "%q %q %q %q %q %q %t", h.Client.Name, session, agent, h.ConfigFile, h.Sets, h.Checks, h.Watch))
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
