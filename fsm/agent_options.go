package fsm

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// Option sets up an agent, or one run of it. A run's options come on top of the
// agent's: tools, guards, checks, observers, redactors and metadata add up, and the others
// replace.
type Option func(*options)

// options is copied for each run, so an Option never writes into a slice or map.
type options struct {
	name        string
	system      *string
	model       llm.Model
	fallbacks   []llm.Model
	tools       []tools.Tool
	policies    []guards.Policy
	guards      []guards.Guard
	inherited   []guards.Guard // those of guards that reach sub-agents
	checks      []check
	phaseChecks func(ctx context.Context, check, reply string) error
	approver    Approver
	observers   []Observer
	redactors   []func(string) string
	meta        map[string]string
	host        json.RawMessage
	history     []llm.Message
	policyOf    *Config
	settings    []llm.Settings
	retired     []string
	drain       <-chan struct{}

	// customised is set once a run differs from its agent, whose kit will then not do.
	customised bool

	// These make sense for one run only.
	journal     Journal
	runID       string
	prompt      string
	attachments []llm.Attachment
	inbox       *Inbox
	decisions   map[string]Decision
	format      string // what a typed answer adds to the system prompt
}

// WithName names the agent in journals, logs and traces.
func WithName(name string) Option { return func(o *options) { o.name = name } }

// WithSystem sets the system prompt.
func WithSystem(prompt string) Option { return func(o *options) { o.system = &prompt } }

// WithModel replaces the agent's model.
func WithModel(model llm.Model) Option { return func(o *options) { o.model = model } }

// WithFallbacks sets the models to try, in order, once retries are used up.
func WithFallbacks(models ...llm.Model) Option { return func(o *options) { o.fallbacks = models } }

// WithSettings lays what is set in s over the model's settings so far. They are
// recorded, so they hold when the run is resumed. A tool choice that demands a call
// holds until each prompt's first call, since the model could otherwise never answer.
// One that names a tool is left out while a phase hides that tool.
// For one step, a request guard can [guards.Adjust] them.
func WithSettings(s llm.Settings) Option {
	layer := *copySettings(&s)
	return func(o *options) { o.settings = append(slices.Clip(o.settings), layer) }
}

// WithRetiredTools names tools that the agent or a sub-agent no longer has, so that a
// run which had them can be resumed, and rules may still name them. An open call to one
// gets an error result. Any other missing tool is taken for a mistake, and stops the resume.
func WithRetiredTools(names ...string) Option {
	return func(o *options) { o.retired = slices.Concat(o.retired, names) }
}

// WithTools adds tools.
func WithTools(more ...tools.Tool) Option {
	return func(o *options) { o.tools = slices.Concat(o.tools, more) }
}

// WithPolicy lays what is set in p over the policy so far. Its rules hold beside the
// agent's, and the stricter outcome wins.
func WithPolicy(p guards.Policy) Option {
	return func(o *options) { o.policies = append(slices.Clip(o.policies), p) }
}

// WithPolicyOf gives a new run the policy of c in place of the agent's, with
// the completion rules that c holds. If it holds none, the rules file is read.
func WithPolicyOf(c Config) Option { return func(o *options) { o.policyOf = &c } }

// WithGuards adds guards of your own. They are asked after validation, and before nudges and rules.
func WithGuards(more ...guards.Guard) Option {
	return func(o *options) { o.guards = slices.Concat(o.guards, more) }
}

// WithInheritedGuards adds guards of your own that every sub-agent gets too, after
// its own. Each run has its own [guards.View.State] for them, and a halt by one of them in a
// sub-agent ends this run too.
func WithInheritedGuards(more ...guards.Guard) Option {
	return func(o *options) {
		o.guards = slices.Concat(o.guards, more)
		o.inherited = slices.Concat(o.inherited, more)
	}
}

// WithApprover sets who is asked about calls that need approval, those of
// sub-agents too. Without one, the run pauses and returns them.
func WithApprover(a Approver) Option { return func(o *options) { o.approver = a } }

// WithObserver adds an observer, which also sees the run's sub-agents.
func WithObserver(obs Observer) Option {
	return func(o *options) { o.observers = append(slices.Clip(o.observers), obs) }
}

// WithMeta adds a fact about the run, for guards, tools and judges to read and journals to keep.
func WithMeta(key, value string) Option {
	return func(o *options) { o.meta = withEntry(o.meta, key, value) }
}

// WithHostSettings records what your program needs in order to set the run up again.
// [Inspect] returns it in [Result.Config].
func WithHostSettings(settings json.RawMessage) Option { return func(o *options) { o.host = settings } }

// WithHistory starts a run from earlier messages, such as [Result.Messages].
func WithHistory(messages []llm.Message) Option { return func(o *options) { o.history = messages } }

// WithJournal has [Agent.Run] write the run to j, which must be empty.
func WithJournal(j Journal) Option { return func(o *options) { o.journal = j } }

// WithoutJournal keeps no records, not even in memory. A run that is set up so
// cannot be resumed, so it needs an approver if any call can wait.
func WithoutJournal() Option { return func(o *options) { o.journal = noJournal{} } }

// WithRunID gives [Agent.Run] the run's id, in place of a random one. It must be
// unique: sub-agents' journals are named by it.
func WithRunID(id string) Option { return func(o *options) { o.runID = id } }

// WithPrompt has [Agent.Resume] add a user turn, once open calls have their results.
func WithPrompt(text string) Option { return func(o *options) { o.prompt = text } }

// WithAttachments adds images or PDFs to the prompt of [Agent.Run] or
// [Agent.Resume], which may then have no text. The journal holds them whole.
func WithAttachments(more ...llm.Attachment) Option {
	return func(o *options) { o.attachments = slices.Concat(o.attachments, more) }
}

// WithDecision has [Agent.Resume] settle the waiting call with that [Waiting.ID].
func WithDecision(id string, d Decision) Option {
	return func(o *options) { o.decisions = withEntry(o.decisions, id, d) }
}
