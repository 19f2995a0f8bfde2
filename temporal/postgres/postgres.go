// Package postgres keeps journals in PostgreSQL, for Temporal's workers and for
// any service that embeds an agent. It imports nothing of Temporal.
//
// All records are rows of one table, agentfsm_records, whose primary key is what
// refuses a second writer.
package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// A record is bytea because json and jsonb refuse some of what models and tools say.
const createTable = `CREATE TABLE IF NOT EXISTS agentfsm_records (
	run_id  text        NOT NULL,
	seq     integer     NOT NULL,
	version integer     NOT NULL,
	record  bytea       NOT NULL,
	written timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (run_id, seq)
)`

// Store holds any number of journals. It is safe for concurrent use.
type Store struct{ pool *pgxpool.Pool }

// Open connects to the database at url, which is anything that pgx reads, and makes
// the table if it is missing. No error holds the password.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || ambiguous(url) {
		// pgx quotes the URL, and cannot be sure of the password in a broken one.
		return nil, errors.New("the PostgreSQL URL, or a file that it names, cannot be read; " +
			"want postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @/?#% in the password percent-encoded")
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s, err := New(ctx, pool)
	if err != nil {
		pool.Close()
	}
	return s, err
}

// ambiguous reports whether part of a password could be read as a host or a
// database, which errors name.
func ambiguous(url string) bool {
	rest, isURL := strings.CutPrefix(strings.Replace(url, "postgresql://", "postgres://", 1), "postgres://")
	last := strings.LastIndexByte(rest, '@')
	return isURL && last >= 0 && strings.Contains(rest[:last], ":") && strings.ContainsAny(rest[:last], "@/?#")
}

// New uses a pool that you have, and makes the table if it is missing.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		// A role that may not create tables can still use one that is there.
		var exists bool
		if err := tx.QueryRow(ctx, `SELECT to_regclass('agentfsm_records') IS NOT NULL`).Scan(&exists); err != nil || exists {
			return err
		}
		// IF NOT EXISTS alone fails when workers start together.
		_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('agentfsm_records')); `+createTable)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	return &Store{pool}, nil
}

// Close closes the pool.
func (s *Store) Close() { s.pool.Close() }

// Journal returns a run's journal, empty if it is new. It needs no closing. A
// sub-agent's has the id RUN-STEP.INDEX.
func (s *Store) Journal(runID string) fsm.Journal { return journal{s.pool, runID} }

type journal struct {
	pool  *pgxpool.Pool
	runID string
}

func (j journal) Append(ctx context.Context, rec fsm.Record) error {
	var data bytes.Buffer
	if err := journalfile.Encode(&data, rec); err != nil {
		return err
	}
	tag, err := j.pool.Exec(ctx, `
		INSERT INTO agentfsm_records (run_id, seq, version, record)
		SELECT $1::text, $2::integer, $3::integer, $4::bytea
		WHERE $2 = 1 OR EXISTS (SELECT FROM agentfsm_records WHERE run_id = $1 AND seq = $2 - 1)
		ON CONFLICT DO NOTHING`, j.runID, rec.Seq, fsm.FormatVersion, data.Bytes())
	if err != nil {
		return fmt.Errorf("run %q: appending record %d: %w", j.runID, rec.Seq, err)
	}
	if tag.RowsAffected() == 0 {
		return fmt.Errorf("run %q: record %d is not the next: the journal has another writer", j.runID, rec.Seq)
	}
	return nil
}

func (j journal) Records(ctx context.Context) ([]fsm.Record, error) { return j.RecordsAfter(ctx, 0) }

func (j journal) RecordsAfter(ctx context.Context, seq int) ([]fsm.Record, error) {
	// A failed query's error comes with its rows.
	rows, _ := j.pool.Query(ctx, `SELECT seq, version, record FROM agentfsm_records WHERE run_id = $1 AND seq > $2 ORDER BY seq`, j.runID, seq)
	records, err := pgx.CollectRows(rows, readRecord)
	if err != nil {
		return nil, fmt.Errorf("run %q: %w", j.runID, err)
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

func (j journal) Child(_ context.Context, step, index int) (fsm.Journal, error) {
	return journal{j.pool, fmt.Sprintf("%s-%d.%d", j.runID, step, index)}, nil
}
