package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Journal implements [journal.Store]. A sub-agent's journal has the id RUN-STEP.INDEX.
func (s *Store) Journal(id string) fsm.Journal { return &rows{store: s, id: id} }

// rows is one run's journal.
type rows struct {
	store  *Store
	id     string
	leased atomic.Bool
}

func (j *rows) RunID() string { return j.id }

func (j *rows) Lease(ctx context.Context) (release func(), err error) {
	if err := j.store.leases.take(ctx, j.id); err != nil {
		return nil, fmt.Errorf("run %q: %w", j.id, err)
	}
	j.leased.Store(true)
	return func() {
		j.leased.Store(false)
		j.store.leases.release(ctx, j.id)
	}, nil
}

func (j *rows) Append(ctx context.Context, rec fsm.Record) error {
	return j.AppendAll(ctx, []fsm.Record{rec}, true)
}

// appendRecords adds no row if the run has another owner, or lacks the record before.
var appendRecords = `
	INSERT INTO agentfsm_records (run_id, seq, version, record)
	SELECT $1::text, $2::integer + place - 1, $3::integer, record
	FROM unnest($4::bytea[]) WITH ORDINALITY AS added (record, place)
	WHERE ($5::boolean OR pg_try_advisory_xact_lock_shared(` + lockOf("$1") + `))
	AND ($2 = 1 OR EXISTS (SELECT FROM agentfsm_records WHERE run_id = $1 AND seq = $2 - 1))`

func (j *rows) AppendAll(ctx context.Context, records []fsm.Record, _ bool) error {
	lines := make([][]byte, len(records))
	for i, rec := range records {
		var line bytes.Buffer
		if err := journalfile.Encode(&line, rec); err != nil {
			return err
		}
		lines[i] = line.Bytes()
	}
	first := records[0].Seq
	tag, err := j.store.pool.Exec(ctx, appendRecords, j.id, first, fsm.FormatVersion, lines, j.leased.Load())
	if codeOf(err) == uniqueViolation || err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("run %q: %w", j.id, journalfile.NotNext(first))
	}
	if err != nil {
		return fmt.Errorf("run %q: appending record %d: %w", j.id, first, err)
	}
	return nil
}

func (j *rows) Records(ctx context.Context) ([]fsm.Record, error) { return j.RecordsAfter(ctx, 0) }

func (j *rows) RecordsAfter(ctx context.Context, seq int) ([]fsm.Record, error) {
	// A failed query's error comes with its rows.
	found, _ := j.store.pool.Query(ctx, `SELECT seq, version, record FROM agentfsm_records WHERE run_id = $1 AND seq > $2 ORDER BY seq`, j.id, seq)
	records, err := pgx.CollectRows(found, readRecord)
	if err != nil {
		return nil, fmt.Errorf("run %q: %w", j.id, err)
	}
	return records, nil
}

func readRecord(row pgx.CollectableRow) (rec fsm.Record, err error) {
	var seq, version int
	var data []byte
	if err := row.Scan(&seq, &version, &data); err != nil {
		return rec, err
	}
	if version > fsm.FormatVersion {
		return rec, fmt.Errorf("record %d has format version %d, and this program reads up to %d; upgrade agentfsm", seq, version, fsm.FormatVersion)
	}
	if err := json.Unmarshal(data, &rec); err != nil {
		return rec, fmt.Errorf("record %d is damaged: %w", seq, err)
	}
	return rec, nil
}

func (j *rows) Child(_ context.Context, step, index int) (fsm.Journal, error) {
	return j.store.Journal(fmt.Sprintf("%s-%d.%d", j.id, step, index)), nil
}
