package postgres

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agentfsm/agentfsm/fsm/journal"
)

// lockOf returns the SQL for the advisory lock of a run. Its owner holds that alone, and
// others share it while they append. The table is part of it, as each schema may have one.
func lockOf(id string) string {
	return `hashtextextended(` + id + `, 'agentfsm_records'::regclass::oid::bigint)`
}

// watchClient has the server end a session about 25 seconds after its machine has gone
// silent, and never for being idle.
const watchClient = `SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
	('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
	('tcp_user_timeout', '25000'), ('idle_session_timeout', '0')) AS settings (name, wanted) USING (name)`

const (
	leaseTimeout = 10 * time.Second
	checkEvery   = time.Second
)

// leases are the runs that this process owns. They are locks of one connection, so the
// server frees them when the process dies. If only the connection does, they are taken
// again within a second. A run can have two owners meanwhile, of which the table's
// primary key stops one before its next side effect.
type leases struct {
	pool *pgxpool.Pool

	mu        sync.Mutex
	conn      *pgx.Conn
	held      map[string]bool
	nextCheck *time.Timer // nil while no check is due
}

// steady ignores the end of ctx, which would close the connection and cost every lease.
// Its time begins before the wait for l.mu, so that a stalled server holds no queue of runs.
func steady(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
}

func (l *leases) take(ctx context.Context, id string) error {
	ctx, cancel := steady(ctx)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	// A connection can take its own lock twice, so this process is asked first.
	if l.held[id] {
		return journal.ErrLocked
	}
	for ctx.Err() == nil {
		var taken, onlyAppending bool
		err := l.ask(ctx, `SELECT pg_try_advisory_lock(lock), pg_try_advisory_xact_lock_shared(lock) FROM `+lockOf("$1")+` AS lock`, id, &taken, &onlyAppending)
		switch {
		case err != nil:
			return err
		case taken:
			l.held[id] = true
			if l.nextCheck == nil {
				l.nextCheck = time.AfterFunc(checkEvery, l.check)
			}
			return nil
		case !onlyAppending:
			return journal.ErrLocked
		}
	}
	return ctx.Err()
}

func (l *leases) release(ctx context.Context, id string) {
	ctx, cancel := steady(ctx)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.held, id)
	if l.ask(ctx, `SELECT pg_advisory_unlock(`+lockOf("$1")+`)`, id, new(bool)) != nil {
		l.disconnect(ctx) // That frees the lock too.
	}
}

// check replaces a broken connection, for as long as there are leases to keep.
func (l *leases) check() {
	ctx, cancel := steady(context.Background())
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.held) == 0 {
		l.nextCheck = nil
		return
	}
	_ = l.ask(ctx, `SELECT $1::text`, "", new(string)) // The next check tries again.
	l.nextCheck.Reset(checkEvery)
}

// ask runs a query about one run, on a new connection if the old one has broken.
func (l *leases) ask(ctx context.Context, query, id string, answers ...any) error {
	if l.conn != nil {
		if err := l.conn.QueryRow(ctx, query, id).Scan(answers...); !l.conn.IsClosed() {
			return err
		}
	}
	if err := l.connect(ctx); err != nil {
		l.disconnect(ctx)
		return err
	}
	return l.conn.QueryRow(ctx, query, id).Scan(answers...)
}

func (l *leases) connect(ctx context.Context) error {
	pooled, err := l.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	l.conn = pooled.Hijack()
	if _, err := l.conn.Exec(ctx, watchClient); err != nil {
		return err
	}
	_, err = l.conn.Exec(ctx, `SELECT pg_try_advisory_lock(`+lockOf("id")+`) FROM unnest($1::text[]) AS id`, slices.Collect(maps.Keys(l.held)))
	return err
}

func (l *leases) disconnect(ctx context.Context) {
	if l.conn != nil {
		_ = l.conn.Close(ctx) // The socket is closed in any case.
	}
	l.conn = nil
}

func (l *leases) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.held)
	l.disconnect(context.Background())
}
