package postgres_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

type leaser interface {
	Lease(context.Context) (func(), error)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is an empty store, as two processes have it. dump returns all that it holds.
type place struct {
	a, b journal.Store
	dump func() string
}

// onBothStores holds the folder and the database to one contract.
func onBothStores(t *testing.T, test func(*testing.T, place)) {
	t.Run("folder", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new")
		test(t, place{journal.Folder(dir), journal.Folder(dir), func() (all string) {
			_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
				data, _ := os.ReadFile(path)
				all += strings.TrimPrefix(path, dir) + string(data)
				return nil
			})
			return all
		}})
	})
	t.Run("postgres", func(t *testing.T) {
		url := devserver.Postgres(t)
		execute(t, "DROP TABLE IF EXISTS agentfsm_records, agentfsm_briefs, agentfsm_links")
		test(t, place{open(t, url), open(t, url), func() (all string) {
			conn := must(pgx.Connect(t.Context(), url+"&bytea_output=escape"))
			defer func() { _ = conn.Close(t.Context()) }()
			tables := must(pgx.CollectRows(must(conn.Query(t.Context(), "SELECT relname FROM pg_stat_user_tables")), pgx.RowTo[string]))
			for _, table := range tables {
				all += strings.Join(must(pgx.CollectRows(must(conn.Query(t.Context(), "SELECT t::text FROM "+table+" t")), pgx.RowTo[string])), "\n")
			}
			return all
		}})
	})
}

// pause starts a run whose sub-agent waits for approval.
func pause(t *testing.T, store journal.Store, id, customer string) *fsm.Agent {
	t.Helper()
	refund := tools.New("refund", "", func(context.Context, struct{}) (string, error) { return "paid", nil }, tools.Approval())
	sub := must(fsm.NewAgent(llmtest.Script(llmtest.Call("refund", "{}"), llmtest.Say("Paid.")), fsm.WithTools(refund)))
	agent := must(fsm.NewAgent(llmtest.Script(llmtest.Call("desk", `{"task":"Pay `+customer+`."}`), llmtest.Say("Done.")), fsm.WithTools(sub.AsTool("desk", ""))))
	must(agent.Run(t.Context(), "I am "+customer+".", fsm.WithRunID(id), fsm.WithJournal(store.Journal(id)), fsm.WithMeta("customer", customer)))
	return agent
}

func listed(t *testing.T, store journal.Store, q journal.Query) string {
	t.Helper()
	var lines []string
	for _, run := range must(store.List(t.Context(), q)) {
		lines = append(lines, run.ID+" "+string(run.Status))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func TestListing(t *testing.T) {
	onBothStores(t, func(t *testing.T, p place) {
		first := pause(t, p.a, "a/1", "ada")
		pause(t, p.a, "b", "bob")
		if got := listed(t, p.b, journal.Query{}); got != "a/1 paused, b paused" {
			t.Errorf("got %s", got)
		}
		must(first.Resume(t.Context(), p.b.Journal("a/1"), fsm.WithDecision("1.1/1.1", fsm.Approve())))
		for _, id := range []string{"busy", "crashed"} {
			check(t, journalfile.AppendAll(t.Context(), p.a.Journal(id), sample(t, id)[:2], false))
		}
		defer must(p.a.Journal("busy").(leaser).Lease(t.Context()))()
		for want, q := range map[string]journal.Query{
			"a/1 ended, b paused, busy running, crashed stopped": {Before: time.Now().Add(time.Hour)},
			"a/1 ended":       {States: []states.State{states.Done, states.Errs}},
			"b paused":        {Meta: map[string]string{"customer": "bob"}},
			"crashed stopped": {Status: "stopped"},
			"":                {Before: time.Now().Add(-time.Hour)},
		} {
			if got := listed(t, p.b, q); got != want {
				t.Errorf("%+v: got %q, want %q", q, got, want)
			}
		}
	})
}

func TestNothingIsLeftOfADeletedRun(t *testing.T) {
	onBothStores(t, func(t *testing.T, p place) {
		pause(t, p.a, "gone", "zelda")
		pause(t, p.a, "kept", "bob")
		// This is what Temporal's client stores.
		upload := fsm.NewSession(p.a.Journal("f00d.attachments"))
		must(upload.Record(t.Context(), fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{RunID: "f00d.attachments"}}))
		must(upload.Record(t.Context(), fsm.Event{Kind: fsm.EventPrompt, Text: "The attachments of a prompt for gone"}))
		check(t, p.a.Link(t.Context(), "zelda/key", "kept"))
		check(t, p.a.Link(t.Context(), "zelda/key", "gone"))
		check(t, p.a.Link(t.Context(), "other", "kept"))
		if id := must(p.b.Linked(t.Context(), "zelda/key")); id != "gone" || !strings.Contains(p.dump(), "Pay zelda") {
			t.Fatalf("the link leads to %q, in %s", id, p.dump())
		}
		stale := p.a.Journal("gone")
		next := fsm.Record{Seq: len(must(stale.Records(t.Context()))) + 1}

		if deleted := must(p.b.Delete(t.Context(), "gone", "never")); !slices.Equal(deleted, []string{"gone"}) {
			t.Errorf("deleted %q", deleted)
		}
		if err := stale.Append(t.Context(), next); !errors.Is(err, journal.ErrLocked) {
			t.Errorf("appending to a deleted run: %v", err)
		}
		for _, word := range []string{"gone", "zelda", "f00d"} {
			if strings.Contains(p.dump(), word) {
				t.Errorf("%q is left in %s", word, p.dump())
			}
		}
		if listed(t, p.a, journal.Query{}) != "kept paused" || must(p.a.Linked(t.Context(), "other")) != "kept" || must(p.a.Linked(t.Context(), "zelda/key")) != "" {
			t.Errorf("the store holds %s", p.dump())
		}
	})
}

func TestARunThatOnlyLooksLikeASubAgentIsKept(t *testing.T) {
	onBothStores(t, func(t *testing.T, p place) {
		pause(t, p.a, "release", "ada")
		pause(t, p.a, "release-2.4", "bob")
		must(p.a.Delete(t.Context(), "release"))
		if got := listed(t, p.a, journal.Query{}); got != "release-2.4 paused" {
			t.Errorf("got %s", got)
		}
	})
}

func TestARunHasOneOwner(t *testing.T) {
	onBothStores(t, func(t *testing.T, p place) {
		records, owner := sample(t, "run"), p.a.Journal("run")
		release := must(owner.(leaser).Lease(t.Context()))
		check(t, owner.Append(t.Context(), records[0]))
		_, here := p.a.Journal("run").(leaser).Lease(t.Context())
		_, there := p.b.Journal("run").(leaser).Lease(t.Context())
		_, deleting := p.b.Delete(t.Context(), "run")
		for i, err := range []error{here, there, deleting, p.b.Journal("run").Append(t.Context(), records[1])} {
			if !errors.Is(err, journal.ErrLocked) {
				t.Errorf("attempt %d: got %v", i, err)
			}
		}
		release()
		check(t, p.b.Journal("run").Append(t.Context(), records[1]))
		if err := journalfile.AppendAll(t.Context(), owner, records[1:], true); !errors.Is(err, journal.ErrLocked) || len(must(owner.Records(t.Context()))) != 2 {
			t.Errorf("appending behind another writer: %v", err)
		}
		must(p.b.Journal("run").(leaser).Lease(t.Context()))()
		must(p.b.Journal("unused").(leaser).Lease(t.Context()))()
		if strings.Contains(p.dump(), "unused") {
			t.Error("a lease has left something behind")
		}
	})
}
