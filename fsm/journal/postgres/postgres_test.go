package postgres_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
)

func TestMain(m *testing.M) {
	defer devserver.Stop()
	m.Run()
}

func open(t *testing.T, url string) *postgres.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}

func execute(t *testing.T, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), devserver.Postgres(t))
	if err == nil {
		defer func() { _ = conn.Close(t.Context()) }()
		_, err = conn.Exec(t.Context(), sql)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestWorkersStartTogether(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, "DROP TABLE IF EXISTS agentfsm_records, agentfsm_briefs, agentfsm_links")
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			if store, err := postgres.Open(t.Context(), url); err != nil {
				t.Error(err)
			} else {
				store.Close()
			}
		})
	}
	workers.Wait()
}

// The table and the role are those of the release that had one table.
func TestAnOlderTableOpens(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, `DROP TABLE IF EXISTS agentfsm_records, agentfsm_briefs, agentfsm_links;
		CREATE TABLE agentfsm_records (run_id text NOT NULL, seq integer NOT NULL, version integer NOT NULL,
			record bytea NOT NULL, written timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (run_id, seq));
		CREATE ROLE modest LOGIN PASSWORD '`+devserver.Password+`'; GRANT SELECT, INSERT ON agentfsm_records TO modest`)
	defer execute(t, "DROP OWNED BY modest; DROP ROLE modest")
	lengths := map[string]int{}
	for _, path := range must(filepath.Glob("../../../fixtures/v1/*.jsonl")) {
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(path)))))[1:]
		lengths[filepath.Base(path)] = len(lines)
		for i, line := range lines {
			execute(t, fmt.Sprintf(`INSERT INTO agentfsm_records VALUES ('%s', %d, 1, '\x%x')`, filepath.Base(path), i+1, line))
		}
	}

	modestURL := strings.Replace(url, "agent:", "modest:", 1)
	modest := open(t, modestURL)
	j := modest.Journal("modest")
	defer must(j.(leaser).Lease(t.Context()))()
	check(t, j.Append(t.Context(), sample(t, "modest")[0]))
	if _, err := modest.List(t.Context(), journal.Query{}); err == nil || !strings.Contains(err.Error(), "as the owner") {
		t.Errorf("listing without the new tables: %v", err)
	}

	store := open(t, url)
	execute(t, "GRANT SELECT ON agentfsm_briefs TO modest")
	for _, store := range []*postgres.Store{modest, store, store} {
		if all := must(store.List(t.Context(), journal.Query{})); len(all) < 3 || slices.ContainsFunc(all, func(r *journal.Run) bool { return r.Problem != "" }) {
			t.Errorf("got %+v", all)
		}
	}
	for id, length := range lengths {
		if got := len(must(store.Journal(id).Records(t.Context()))); got != length {
			t.Errorf("%s has %d records, want %d", id, got, length)
		}
	}
}

func TestLeasesOutliveABrokenConnection(t *testing.T) {
	url := devserver.Postgres(t)
	first, second := open(t, url), open(t, url)
	check(t, first.Journal("kept").Append(t.Context(), sample(t, "kept")[0]))
	defer must(first.Journal("kept").(leaser).Lease(t.Context()))()
	if _, err := first.Journal("bad \x00").(leaser).Lease(t.Context()); err == nil {
		t.Error("an id with a NUL was leased")
	}
	if _, err := second.Journal("kept").(leaser).Lease(t.Context()); !errors.Is(err, journal.ErrLocked) {
		t.Errorf("after a bad id: %v", err)
	}
	execute(t, "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'")
	for start := time.Now(); listed(t, second, journal.Query{Status: "running"}) == "" && time.Since(start) < 10*time.Second; {
		time.Sleep(50 * time.Millisecond)
	}
	if _, err := second.Journal("kept").(leaser).Lease(t.Context()); !errors.Is(err, journal.ErrLocked) {
		t.Errorf("after a new connection: %v", err)
	}
}

func TestUnreadableRecords(t *testing.T) {
	store := open(t, devserver.Postgres(t))
	execute(t, "INSERT INTO agentfsm_records VALUES ('newer', 1, 99, '{}'), ('damaged', 1, 1, '{') ON CONFLICT DO NOTHING")
	for id, want := range map[string]string{"newer": "record 1 has format version 99", "damaged": "record 1 is damaged"} {
		if _, err := store.Journal(id).Records(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	port, err := devserver.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	host := "127.0.0.1:" + port
	for url, want := range map[string]string{
		"postgres://agent:hunter2@" + host + "/db":               "refused",
		"postgres://" + host + "/db?password=hunter2":            "refused",
		"postgres://agent:hunter2@" + host + "/db?sslmode=wrong": "cannot be read",
		"postgres://agent:%zzhunter2@" + host + "/db":            "cannot be read",
		"postgres://" + host + "/hunter2@" + host + "/db":        "percent-encoded",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

// The example has no Output of its own, since it needs a database.
func TestExample(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, "DROP TABLE IF EXISTS agentfsm_records, agentfsm_briefs, agentfsm_links")
	t.Setenv("DATABASE_URL", url)
	Example()
	if result, err := fsm.Inspect(t.Context(), open(t, url).Journal("chat-1")); err != nil || result.Answer != "Goodbye." {
		t.Errorf("got %q, %v", result.Answer, err)
	}
}
