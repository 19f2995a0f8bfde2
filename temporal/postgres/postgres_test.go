package postgres_test

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/testkit/journaltest"
	"github.com/agentfsm/agentfsm/temporal/internal/devserver"
	"github.com/agentfsm/agentfsm/temporal/postgres"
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

func TestContract(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, "DROP TABLE IF EXISTS agentfsm_records")
	journaltest.Run(t, func(t *testing.T, runID string) fsm.Journal { return open(t, url).Journal(runID) })
}

func TestWorkersStartTogether(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, "DROP TABLE IF EXISTS agentfsm_records")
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

func TestRoleThatCannotCreateTables(t *testing.T) {
	url := devserver.Postgres(t)
	open(t, url)
	execute(t, "CREATE ROLE modest LOGIN PASSWORD '"+devserver.Password+"'; GRANT SELECT, INSERT ON agentfsm_records TO modest")
	defer execute(t, "DROP OWNED BY modest; DROP ROLE modest; DELETE FROM agentfsm_records")
	j := open(t, strings.Replace(url, "agent:", "modest:", 1)).Journal("modest")
	if err := j.Append(t.Context(), journaltest.Sample(t, "modest")[0]); err != nil {
		t.Error(err)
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

func TestImportsNoTemporal(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if s := string(deps); strings.Contains(s, "go.temporal.io") || strings.Contains(s, "grpc") {
		t.Errorf("the package depends on:\n%s", s)
	}
}

// The example has no Output of its own, since it needs a database.
func TestExample(t *testing.T) {
	url := devserver.Postgres(t)
	execute(t, "DROP TABLE IF EXISTS agentfsm_records")
	t.Setenv("DATABASE_URL", url)
	Example()
	if result, err := fsm.Inspect(t.Context(), open(t, url).Journal("chat-1")); err != nil || result.Answer != "Goodbye." {
		t.Errorf("got %q, %v", result.Answer, err)
	}
}
