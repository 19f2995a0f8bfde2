// Package postgres is a [journal.Store] in PostgreSQL, for the processes of any number
// of machines.
//
// All records are rows of the table agentfsm_records, whose primary key refuses a second
// writer. Two more tables serve listings and links, and lose a run with its records.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agentfsm/agentfsm/fsm/journal"
)

// createTables runs as one transaction. Without its lock, IF NOT EXISTS fails when
// processes start together. A record is bytea because json and jsonb refuse some of
// what models and tools say.
const createTables = `SELECT pg_advisory_xact_lock(hashtext('agentfsm_records'));
CREATE TABLE IF NOT EXISTS agentfsm_records (
	run_id  text        NOT NULL,
	seq     integer     NOT NULL,
	version integer     NOT NULL,
	record  bytea       NOT NULL,
	written timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (run_id, seq)
);
CREATE TABLE IF NOT EXISTS agentfsm_briefs (
	run_id text    PRIMARY KEY,
	seq    integer NOT NULL,
	brief  bytea   NOT NULL,
	FOREIGN KEY (run_id, seq) REFERENCES agentfsm_records ON DELETE CASCADE
);
CREATE TABLE IF NOT EXISTS agentfsm_links (
	key    text    PRIMARY KEY,
	run_id text    NOT NULL,
	seq    integer NOT NULL DEFAULT 1,
	FOREIGN KEY (run_id, seq) REFERENCES agentfsm_records ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS agentfsm_links_run ON agentfsm_links (run_id, seq)`

// Store holds any number of journals. It is safe for concurrent use.
type Store struct {
	pool   *pgxpool.Pool
	leases leases
}

var _ journal.Store = (*Store)(nil)

// Open connects to the database at url, which is anything that pgx reads, and makes
// the tables that are missing. No error holds the password.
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

// New uses a pool that you have, and makes the tables that are missing. A role that may
// not make tables can still run agents, if agentfsm_records is there.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	var hasRecords, hasAll bool
	err := pool.QueryRow(ctx, `SELECT to_regclass('agentfsm_records') IS NOT NULL,
		to_regclass('agentfsm_briefs') IS NOT NULL AND to_regclass('agentfsm_links') IS NOT NULL`).Scan(&hasRecords, &hasAll)
	if err == nil && (!hasRecords || !hasAll) {
		_, err = pool.Exec(ctx, createTables)
	}
	mayNot := codeOf(err) == insufficientPrivilege || codeOf(err) == readOnly
	if err != nil && (!hasRecords || !mayNot) {
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	return &Store{pool: pool, leases: leases{pool: pool, held: map[string]bool{}}}, nil
}

// Close gives up any leases, and closes the pool.
func (s *Store) Close() {
	s.pool.Close()
	s.leases.close()
}

// These are PostgreSQL's codes of errors.
const (
	uniqueViolation       = "23505"
	readOnly              = "25006"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
