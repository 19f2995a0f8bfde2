package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
)

// storeUser runs the command on one store, in a folder of its own.
type storeUser struct {
	*testing.T
	dir, where string
	store      journal.Store
}

func (u storeUser) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u storeUser) expect(code int, want string, args ...string) {
	u.Helper()
	if args[0] != "run" {
		args = append(args, "--journals", u.where)
	}
	cmd := exec.Command("agentfsm", args...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "XDG_STATE_HOME="+u.dir)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), want) || strings.Contains(string(out), devserver.Password) {
		u.Errorf("%q: exit code %d, want %d and %q in:\n%s", args, cmd.ProcessState.ExitCode(), code, want, out)
	}
}

// waitAtProxy stores a run as the proxy leaves it while two calls wait.
func (u storeUser) waitAtProxy(id, user string) {
	policy := guards.Policy{Tools: map[string]guards.ToolPolicy{"refund": {Approval: new(true)}}}
	session := fsm.NewSession(u.store.Journal(id))
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: &fsm.Config{RunID: id, Name: "proxy", Foreign: true, Policy: policy, Meta: map[string]string{"user": user}}},
		{Kind: fsm.EventPrompt, Text: "Refund both."},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{{Name: "refund", Args: `{"n":1}`}, {Name: "refund", Args: `{"n":2}`}}}},
	} {
		_, err := session.Record(u.Context(), ev)
		u.check(err)
	}
}

func (u storeUser) settlesAndDeletes() {
	u.waitAtProxy("p1", "ada")
	u.waitAtProxy("p2", "bob")
	u.expect(0, "TPRE paused", "runs", "--status", "paused", "--meta", "user=ada")
	u.expect(0, "There is no such run", "runs", "--meta", "user=eve")
	u.expect(2, "2 ids start with that", "resume", "p", "--approve")
	u.expect(3, "add --approve or --deny", "resume", "p1")
	u.expect(0, "Denied 1.2.", "resume", "p1", "--deny", "--call", "1.2", "--reason", "once will do")
	u.expect(0, "Approved 1.1.", "resume", "p1", "--approve", "--by", "ops")
	u.expect(2, "no call is waiting", "resume", "p1", "--approve")
	added, err := journalfile.RecordsAfter(u.Context(), u.store.Journal("p1"), 3)
	if err != nil || len(added) != 2 || added[0].Approved || added[0].Text != "once will do" || !added[1].Approved || added[1].By != "ops" {
		u.Errorf("got %+v, %v", added, err)
	}

	u.expect(2, "name the runs", "runs", "delete")
	u.expect(2, "no run has that id", "runs", "delete", "p1", "p3")
	u.expect(0, "p1\nWould delete 1 run, sparing 1", "runs", "prune", "--older-than", "0s", "--dry-run")
	release, err := u.store.Journal("p1").(interface {
		Lease(context.Context) (func(), error)
	}).Lease(u.Context())
	u.check(err)
	u.expect(1, "another process is writing", "runs", "delete", "p1")
	release()
	u.expect(0, "p2\nDeleted 1 run.", "runs", "delete", "--meta", "user=bob")
	u.expect(0, "p1\nDeleted 1 run.", "runs", "delete", "last")
	u.expect(0, "There is no run in", "runs")
}

func (u storeUser) resumesARunOfTheCommand() {
	script := "- calls: [{name: shell, args: {command: echo one}}]\n- calls: [{name: shell, args: {command: echo two}}]\n- All done.\n"
	u.check(os.WriteFile(filepath.Join(u.dir, "model.yaml"), []byte(script), 0o600))
	u.expect(3, "waits", "run", "--model", "script:model.yaml", "--set", "nudge.on_finish=false", "--journal", "run.jsonl", "Go.")
	records, err := journal.Folder(u.dir).Journal("run").Records(u.Context())
	u.check(err)
	u.check(journalfile.AppendAll(u.Context(), u.store.Journal(records[0].Config.RunID), records, false))
	u.expect(3, "To go on", "resume", "last", "--approve")
	u.expect(0, "All done.", "resume", "last", "--approve")
}

func TestCommandsOnAStore(t *testing.T) {
	defer devserver.Stop()
	for name, where := range map[string]func(*testing.T) string{"folder": (*testing.T).TempDir, "postgres": devserver.Postgres} {
		t.Run(name, func(t *testing.T) {
			u := storeUser{T: t, dir: t.TempDir(), where: where(t)}
			store, closeStore, err := cli.OpenStore(t.Context(), u.where)
			u.check(err)
			defer closeStore()
			u.store = store
			u.settlesAndDeletes()
			u.resumesARunOfTheCommand()
		})
	}
}
