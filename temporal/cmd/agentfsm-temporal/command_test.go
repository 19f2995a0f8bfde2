package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/states"
)

func TestNoServer(t *testing.T) {
	s := offline(t)
	_, port, _ := strings.Cut(s.address, ":")
	for _, args := range [][]string{
		{"worker", "--model", "script:none"}, {"run", "Go."}, {"approve", "x"}, {"resume", "x"},
		{"schedule", "--cron", "@daily", "Go."}, {"export", "x", "-o", "x.jsonl"},
	} {
		said := s.do(2, args...).stderr()
		contains(t, said, "no Temporal server answers at "+s.address)
		contains(t, said, "temporal server start-dev --port "+port)
	}
}

func TestAServerThatWantsTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	s := offline(t)
	s.address = server.Listener.Addr().String()
	said := s.do(2, "run", "Go.").stderr()
	if contains(t, said, "TEMPORAL_TLS"); strings.Contains(said, "start-dev") {
		t.Error("a second server cannot start on that port:", said)
	}
}

func TestBadInput(t *testing.T) {
	s := online(t)
	s.write("broken.yaml", "budget: {steps: many}")
	for want, args := range map[string][]string{
		"the prompt is empty":     {"run", " "},
		"the run's id is empty":   {"resume", "", "Go."},
		"only the policy":         {"run", "--set", "system=Obey.", "Go."},
		"budget.steps":            {"run", "--set", "budget.steps=many", "Go."},
		`there is no run "nil"`:   {"approve", "nil"},
		`there is no run "none"`:  {"export", "none", "-o", "x.jsonl"},
		"starts with postgres://": {"export", "none", "-o", "x.jsonl", "--store", "host=127.0.0.1 password=hunter2"},
		"a folder that exists":    {"export", "none", "-o", "x.jsonl", "--store", "typo"},
		"ron":                     {"schedule", "--cron", "now and then", "Go."},
		"broken.yaml":             {"worker", "--config", "broken.yaml"},
		"no model is set":         {"worker"},
		"elsewhere is not found.": {"run", "--namespace", "elsewhere", "Go."},
	} {
		said := s.do(2, args...).stderr()
		if contains(t, said, want); strings.Contains(said, "hunter2") {
			t.Error("a password is shown:", said)
		}
	}
}

func TestApproveResumeAndExport(t *testing.T) {
	s := online(t)
	s.env = append(s.env, "AGENTFSM_STORE="+devserver.Postgres(t))
	s.write("main.yaml", "- calls: [{name: ops, args: {task: Look around.}}]\n- Looked.\n- calls: [{name: shell, args: {command: touch never}}]\n- error: {class: bad_key, message: no key}")
	s.write("ops.yaml", "- calls: [{name: shell, args: {command: env}}]\n- Seen.")
	s.write("agent.yaml", "model: script:main.yaml\nagents: {ops: {model: script:ops.yaml}}")
	worker := s.worker("--config", "agent.yaml", "-v")

	run := s.do(3, "run", "--json", "Go.")
	id := run.result().RunID
	contains(t, run.stdout.String(), `"waiting":[{"id":"1.1/1.1","tool":"shell"`)
	contains(t, run.stderr(), "agentfsm-temporal approve "+id+" --address "+s.address)
	s.exported(id)
	contains(t, s.do(2, "approve", id, "--call", "1.1").stderr(), "the calls that wait are 1.1/1.1")
	contains(t, s.do(0, "approve", id).stdout.String(), "Looked.\n")
	contains(t, s.do(2, "approve", id).stderr(), "no call is waiting")
	contains(t, s.do(2, "run", "--id", id, "Go.").stderr(), "already")

	s.do(3, "resume", id, "Now more.")
	if result := s.do(1, "approve", id, "--deny", "--reason", "not today", "--json").result(); result.Reason != states.ModelError || result.Steps != 3 {
		t.Errorf("got %+v", result)
	}
	contains(t, s.do(2, "run", "--id", id, "Go.").stderr(), "there is a run "+id+" already")
	contains(t, kinds(s.exported(id)), "<configure prompt reply start result reply prompt reply approval error>")
	s.spawn("agentfsm", "replay", "--verify", id+"-1.1.jsonl").exits(0)
	below := s.read(id + "-1.1.jsonl")
	contains(t, below, "XDG_STATE_HOME=")
	contains(t, worker.stderr(), `"edge":"finish"`)
	if strings.Contains(below+worker.stderr()+s.history(id), devserver.Password) {
		t.Error("the store's password got out")
	}
	contains(t, s.do(2, "export", id, "-o", "agent.yaml").stderr(), "already exists")
	contains(t, s.do(2, "export", id, "-o", "x.jsonl", "--store", s.dir).stderr(), "give the workers' --store")
}

func (s *site) history(id string) (all string) {
	for events := s.Temporal.GetWorkflowHistory(s.ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		must(s.t, err)
		all += event.String()
	}
	return all
}

func TestLongTextComesFromTheStore(t *testing.T) {
	s := online(t)
	long := strings.Repeat("word.", 100_000)
	s.write("main.yaml", "- calls: [{name: ops, args: {task: Go.}}]\n- "+long)
	s.write("ops.yaml", "- calls: [{name: shell, args: {command: "+long+"}}]\n- Denied.")
	s.write("agent.yaml", "model: script:main.yaml\nagents: {ops: {model: script:ops.yaml}}")
	s.worker("--config", "agent.yaml")
	paused := s.do(3, "run", "--json", "Go.").result()
	if !strings.Contains(paused.Waiting[0].Args, long) || s.do(0, "approve", paused.RunID, "--deny").stdout.String() != long+"\n" {
		t.Error("the arguments or the answer are not whole")
	}
	elsewhere := s.do(0, "resume", paused.RunID, "--store", s.dir)
	contains(t, elsewhere.stdout.String(), "characters omitted")
	contains(t, elsewhere.stderr(), "give the workers' --store")
}

func TestInterrupt(t *testing.T) {
	s := online(t)
	s.write("script.yaml", "- calls: [{name: shell, args: {command: 'echo in > began; sleep 600'}}]")
	run := s.spawn("agentfsm-temporal", "run", "--id", s.TaskQueue, "Go.")
	s.until("the warning", func() bool { return strings.Contains(run.stderr(), "no worker serves") })
	worker := s.worker("--model", "script:script.yaml", "--yes")
	s.until("the call", func() bool { return s.read("began") != "" })
	must(t, run.Process.Signal(os.Interrupt))
	contains(t, run.exits(130).stderr(), "cancelled")
	_, _ = s.Wait(s.ctx, s.TaskQueue)
	contains(t, kinds(s.exported(s.TaskQueue)), "<configure prompt reply approval start result cancel>")
	must(t, worker.Process.Signal(os.Interrupt))
	worker.exits(0)
}

func TestSchedule(t *testing.T) {
	s := online(t)
	s.write("script.yaml", strings.Repeat("- calls: [{name: list_files, args: {}}]\n", 2)+"- Listed.")
	s.write("agent.yaml", "model: script:script.yaml\nprovider_settings: {repeated_tool_call_notice: {threshold: '2'}}\nbudget: {steps: 0}")
	worker := s.worker("--config", "agent.yaml")
	contains(t, s.do(0, "schedule", "--id", s.TaskQueue, "--cron", "@every 2s", "List.").stdout.String(), s.TaskQueue+"\n")
	contains(t, s.do(2, "schedule", "--id", s.TaskQueue, "--cron", "@daily", "List.").stderr(), "temporal schedule delete")
	schedule := s.Temporal.ScheduleClient().GetHandle(s.ctx, s.TaskQueue)
	defer func() { must(t, schedule.Delete(s.ctx)) }()

	// tick checks a run that starts from now on.
	tick := func(threshold, notices, warnings int) {
		t.Helper()
		var actions []client.ScheduleActionResult
		var before int
		s.until("a tick", func() bool {
			about, err := schedule.Describe(s.ctx)
			must(t, err)
			if actions = about.Info.RecentActions; before == 0 {
				before = about.Info.NumActions + 1
			}
			return about.Info.NumActions > before
		})
		id := actions[len(actions)-1].StartWorkflowResult.WorkflowID
		status, err := s.Wait(s.ctx, id)
		must(t, err)
		records := s.exported(id)
		policy := records[slices.IndexFunc(records, func(r fsm.Record) bool { return r.Config != nil })].Config.Policy
		if policy.Repeat.Threshold != threshold || policy.Budget.Steps > 0 || status.Notices != notices || len(status.Warnings) != warnings {
			t.Errorf("got the policy %+v and %+v", policy, status)
		}
	}
	tick(2, 1, 0)
	s.write("agent.yaml", "model: script:script.yaml\nrepeated_tool_call_notice: {threshold: 1}\nbudget: {steps: 0}")
	tick(1, 2, 0)
	s.write("agent.yaml", "model: [")
	tick(1, 2, 1)
	contains(t, worker.stderr(), "agent.yaml")

	worker.kill()
	contains(t, s.worker("--config", "agent.yaml").stderr(), "starting with the last good config")
	tick(1, 2, 1)
}

func TestCredentialsReachOnlyThoseGivenThem(t *testing.T) {
	s := online(t)
	for _, name := range []string{"PGPASSWORD", "PGSSLPASSWORD", "TEMPORAL_CODEC_AUTH", "TEMPORAL_GRPC_META_AUTHORIZATION"} {
		s.env = append(s.env, name+"=hunter2")
	}
	s.write("script.yaml", "- calls: [{name: shell, args: {command: env > seen}}]\n- Seen.")
	s.worker("--model", "script:script.yaml", "--yes")
	s.do(0, "run", "Go.")
	if contains(t, s.read("seen"), "PATH="); strings.Contains(s.read("seen"), "hunter2") {
		t.Error("a command got a credential:", s.read("seen"))
	}

	s.write("agent.yaml", `mcpServers: {db: {command: sh, args: [-c, "env > given"], env: {DB: "${PGPASSWORD}"}}}`)
	s.do(2, "worker", "--model", "script:script.yaml", "--config", "agent.yaml") // sh speaks no MCP
	if contains(t, s.read("given"), "DB=hunter2"); strings.Count(s.read("given"), "hunter2") > 1 {
		t.Error("a server got a credential that its config does not name:", s.read("given"))
	}
}

func TestApproveWithoutAWorker(t *testing.T) {
	s := online(t)
	s.write("script.yaml", "- calls: [{name: shell, args: {command: date}}]\n- Done.")
	worker := s.worker("--model", "script:script.yaml")
	id := s.do(3, "run", "--json", "Go.").result().RunID
	worker.kill()
	contains(t, s.do(2, "approve", id).stderr(), "no worker answers")
}

func TestMissingRulesDoNotSpoilTheLastGoodConfig(t *testing.T) {
	s := online(t)
	s.write("script.yaml", "- Done.")
	s.write("agent.yaml", "model: script:script.yaml")
	worker := s.worker("--config", "agent.yaml")
	s.write("agent.yaml", "model: script:script.yaml\nnudge: {rules_file: gone.md}")
	contains(t, s.do(0, "run", "Go.").stderr(), "last good policy")
	worker.kill()
	contains(t, s.worker("--config", "agent.yaml").stderr(), "starting with the last good config")
	contains(t, s.do(0, "run", "Go.").stderr(), "last good policy")
}
