package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// listRuns has a row for each journal, with its brief if that is up to date, and
// otherwise with its records.
var listRuns = `
	SELECT run_id, seq, version, written, brief,
		CASE WHEN brief IS NULL THEN
			(SELECT string_agg(record, '' ORDER BY seq) FROM agentfsm_records WHERE run_id = ends.run_id)
		END,
		` + lockOf("run_id") + ` IN (
			SELECT classid::bigint << 32 | objid::bigint FROM pg_locks JOIN pg_database ON database = oid
			WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND datname = current_database())
	FROM (SELECT run_id, max(seq) AS seq FROM agentfsm_records GROUP BY run_id) AS ends
	JOIN agentfsm_records USING (run_id, seq)
	LEFT JOIN agentfsm_briefs USING (run_id, seq)`

const keepBrief = `INSERT INTO agentfsm_briefs (run_id, seq, brief) VALUES ($1, $2, $3)
	ON CONFLICT (run_id) DO UPDATE SET seq = excluded.seq, brief = excluded.brief`

// List implements [journal.Store]. It reads the records only of those runs that have
// been written since the listing before.
func (s *Store) List(ctx context.Context, q journal.Query) ([]*journal.Run, error) {
	var keep pgx.Batch
	// A failed query's error comes with its rows.
	found, _ := s.pool.Query(ctx, listRuns)
	all, err := pgx.CollectRows(found, func(row pgx.CollectableRow) (*journal.Run, error) { return readRun(row, &keep) })
	if err != nil {
		return nil, explain(err)
	}
	// Briefs only save time, so a role that may not write them can still list.
	_ = s.pool.SendBatch(ctx, &keep).Close()
	return q.Filter(runs.Families(all)), nil
}

// readRun reads a row of listRuns. If that had no brief, it adds the query for one to keep.
func readRun(row pgx.CollectableRow, keep *pgx.Batch) (*journal.Run, error) {
	var (
		id             string
		seq, version   int
		written        time.Time
		brief, records []byte
		owned          bool
	)
	err := row.Scan(&id, &seq, &version, &written, &brief, &records, &owned)
	if err != nil {
		return nil, err
	}
	run := new(journal.Run)
	if brief != nil {
		err = json.Unmarshal(brief, run)
	} else if run = skim(id, version, records); run.Status != runs.Unreadable {
		brief, err = json.Marshal(run)
		keep.Queue(keepBrief, id, seq, brief)
	}
	run.Updated = written
	run.Owned = owned
	return run, err
}

var subAgentID = regexp.MustCompile(`^(.*)-\d+\.\d+$`)

// skim goes by the ids of the rows. A run's config may give it another.
func skim(id string, version int, records []byte) *journal.Run {
	text := journalfile.HeaderOf(version) + string(records)
	run := runs.Skim(id, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
	if run == nil {
		run = &journal.Run{Status: runs.Unreadable, Problem: "the journal lacks its first record"}
	}
	run.ID = id
	run.Journal = id
	if parts := subAgentID.FindStringSubmatch(id); parts != nil && run.Parent != "" {
		run.Parent = parts[1]
	}
	return run
}

// Delete implements [journal.Store].
func (s *Store) Delete(ctx context.Context, ids ...string) ([]string, error) {
	all, err := s.List(ctx, journal.Query{})
	if err != nil {
		return nil, err
	}
	return runs.Delete(ctx, all, ids, func(family []*journal.Run) error {
		return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return deleteFamily(ctx, tx, family) })
	})
}

// deleteFamily spares a run that was written after it was listed, since that may have
// a sub-agent more. Its briefs and links go with its records.
func deleteFamily(ctx context.Context, tx pgx.Tx, family []*journal.Run) error {
	var ids []string
	for _, member := range family {
		ids = append(ids, member.ID)
	}
	var free, moved bool
	err := tx.QueryRow(ctx, `SELECT bool_and(pg_try_advisory_xact_lock(`+lockOf("id")+`)) FROM unnest($1::text[]) AS id`, ids).Scan(&free)
	if err == nil && free {
		err = tx.QueryRow(ctx, `WITH gone AS (DELETE FROM agentfsm_records WHERE run_id = ANY($1) RETURNING written)
			SELECT EXISTS (SELECT FROM gone WHERE written > $2)`, ids, family[0].Updated).Scan(&moved)
	}
	if err == nil && (!free || moved) {
		return journal.ErrLocked
	}
	return err
}

// Link implements [journal.Store].
func (s *Store) Link(ctx context.Context, key, id string) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO agentfsm_links (key, run_id) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE SET run_id = excluded.run_id`, key, id)
	return explain(err)
}

// Linked implements [journal.Store].
func (s *Store) Linked(ctx context.Context, key string) (id string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT run_id FROM agentfsm_links WHERE key = $1`, key).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return id, explain(err)
}

func explain(err error) error {
	if codeOf(err) == undefinedTable {
		return fmt.Errorf("%w; open the store once as the owner of agentfsm_records, which adds the table", err)
	}
	return err
}
