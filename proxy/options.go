package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
)

// Options set a proxy up. Upstream and Store are required.
type Options struct {
	// Upstream is the model's server. Each request's path is appended to its path.
	Upstream string
	Store    Store
	// Key is the secret with which credentials are hashed. Proxies that share a store need
	// the same. By default it is $AGENTFSM_PROXY_KEY, or else one that is kept in a file
	// beside the state folder.
	Key []byte

	// Policy sets the built-in guards, with the defaults of the package follow.
	Policy guards.Policy
	// Guards are your own. If one judges calls, calls are held back until it has.
	Guards []guards.Guard
	// Checks are shell commands that must succeed, in Dir, before an answer stands.
	// If Dir is set, rules take the agent's relative paths to start there.
	Checks []string
	Dir    string
	// ApprovalTimeout is how long a call or a phase waits for approval before it is
	// denied. The default is five minutes.
	ApprovalTimeout time.Duration
	// Parent, if it is set, is asked when a run begins whose client does not mark its
	// sub-agents. It returns the id of the run that has started this one, or "".
	Parent func() string

	// Watch records what the guards would do, and changes nothing.
	Watch bool
	// HaltWithMessage answers a halt with a final message, and not with an error.
	HaltWithMessage bool
	// Token, if it is set, must come with each request: as the first element of its
	// path, or in the header X-Agentfsm-Token. Without one, only requests to a
	// loopback host are served.
	Token string

	// These may be nil, and are called from many goroutines at once. OnRecord is given
	// each new record once it is written, OnHalt each halt that a request runs into, and
	// OnNewHalt each halt once, unless it lay in the client's past. OnPause is given what
	// has begun to wait for approval, and OnWarning whatever went unguarded or unrecorded.
	// OnRequest is given the time that the proxy has added to a request that it could
	// read, which leaves out checks, approvals and the upstream.
	OnRecord  func(runID string, rec fsm.Record)
	OnHalt    func(runID string, halt *fsm.Error)
	OnNewHalt func(runID string, halt *fsm.Error)
	OnPause   func(runID string, waiting []fsm.Effect)
	OnWarning func(error)
	OnRequest func(added time.Duration)
}

// Store is the part of a [journal.Store] that the proxy needs. Most journals are only
// looked for, so a store should make nothing before a first record.
type Store interface {
	Journal(id string) fsm.Journal
	Link(ctx context.Context, key, id string) error
	Linked(ctx context.Context, key string) (id string, err error)
}

// Folder returns a [journal.Folder], once it has made the folder.
func Folder(dir string) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("there is no folder for journals: %w", err)
	}
	return journal.Folder(dir), nil
}

func (o *Options) fillIn() {
	o.ApprovalTimeout = cmp.Or(o.ApprovalTimeout, 5*time.Minute)
	if o.Parent == nil {
		o.Parent = func() string { return "" }
	}
	if o.OnRecord == nil {
		o.OnRecord = func(string, fsm.Record) {}
	}
	if o.OnHalt == nil {
		o.OnHalt = func(string, *fsm.Error) {}
	}
	if o.OnNewHalt == nil {
		o.OnNewHalt = func(string, *fsm.Error) {}
	}
	if o.OnPause == nil {
		o.OnPause = func(string, []fsm.Effect) {}
	}
	if o.OnWarning == nil {
		o.OnWarning = func(error) {}
	}
	if o.OnRequest == nil {
		o.OnRequest = func(time.Duration) {}
	}
	if len(o.Key) > 0 {
		return
	}
	key, err := defaultKey()
	if err != nil {
		o.OnWarning(fmt.Errorf("no run will be found again after a restart, unless you set $%s: %w", keyVariable, err))
		key = rand.Text()
	}
	o.Key = []byte(key)
}

// host says what the proxy can obey.
func (o *Options) host() follow.Host {
	obeys := []guards.Action{
		guards.Nudge, guards.Notice, guards.Rewrite, guards.Deny, guards.Supply, guards.Replace, guards.Ask, guards.Enter, guards.Finish, guards.Halt,
	}
	return follow.Host{Obeys: obeys, Pauses: true, Watch: o.Watch, CodingAgent: true}
}

// config returns what all runs share, once a machine has accepted it.
func (o *Options) config() (fsm.Config, error) {
	dir, err := filepath.Abs(cmp.Or(o.Dir, "."))
	if err != nil {
		return fsm.Config{}, err
	}
	config := fsm.Config{Name: "proxy", Policy: o.Policy, Checks: o.Checks, Meta: map[string]string{"cwd": dir}}
	for _, g := range o.Guards {
		config.Guards = append(config.Guards, g.Name())
	}
	return config, o.host().Check(config, o.Guards...)
}

func (o *Options) judgesCalls() bool {
	for _, g := range o.Guards {
		if _, judges := g.(guards.CallGuard); judges {
			return true
		}
	}
	return perform.HasSafetyRule(o.Policy) || o.Policy.Budget.CallsPerStep > 0
}
