// Package postgres keeps firn's reservations in PostgreSQL, directly or through
// PgBouncer in any pooling mode. All namespaces share one table,
// firn_reservations, which is made at first use.
package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/firn-id/firn/internal/linger"
	"github.com/firn-id/firn/internal/storeaddr"
	"github.com/firn-id/firn/store"
)

// Store is a [store.Store] and a [store.Examiner].
type Store struct {
	pool   *pgxpool.Pool
	owned  *linger.Gate // nil on the caller's pool, whose pings may have no timeout
	name   string
	schema string
	table  string // with its schema, quoted
}

// Options configure [New].
type Options struct {
	// Schema holds the table; empty means public. The search path plays no part,
	// since it could give two roles a table each, and so the same workers.
	Schema string
}

// New returns a store that uses the caller's pool, whatever its isolation level
// and exec mode. It changes no session setting, and Close leaves the pool open.
func New(pool *pgxpool.Pool, opts Options) *Store {
	cfg := pool.Config().ConnConfig
	name := storeaddr.URL{Scheme: "postgres", Hosts: []string{net.JoinHostPort(cfg.Host, strconv.Itoa(int(cfg.Port)))}, Path: cfg.Database}
	schema := cmp.Or(opts.Schema, "public")
	return &Store{pool: pool, name: name.String(), schema: schema, table: pgx.Identifier{schema, tableName}.Sanitize()}
}

// Info implements [store.Store].
func (s *Store) Info() store.Info { return store.Info{Name: s.name} }

// Close closes the connections that [Open] made.
func (s *Store) Close() error {
	if s.owned == nil {
		return nil
	}
	closed := make(chan struct{})
	go func() {
		s.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeWait):
	}
	return nil
}

// closeWait bounds Close: pgx waits 15 s for a server that does not answer.
const closeWait = time.Second

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, namespace string, keys ...string) (store.Table, error) {
	r, err := s.call(ctx, s.readSQL(namespace, keys))
	if err != nil {
		return store.Table{}, err
	}
	t := store.Table{Entries: make(map[string]string, len(r.rows)), Status: r.status}
	for _, row := range r.rows {
		value, err := hex.DecodeString(string(row[1]))
		if err != nil {
			return store.Table{}, s.explain(errForeign)
		}
		t.Entries[string(row[0])] = string(value)
	}
	t.Header = t.Entries[headerKey]
	delete(t.Entries, headerKey)
	return t, nil
}

// Swap implements [store.Store].
func (s *Store) Swap(ctx context.Context, namespace string, swap store.Swap) (bool, store.Status, error) {
	r, err := s.call(ctx, s.swapSQL(namespace, swap))
	return len(r.rows) == 1, r.status, err
}

type reply struct {
	rows   [][][]byte // of the operation's last statement
	status store.Status
}

func (s *Store) call(ctx context.Context, operation string) (reply, error) {
	attempt := func(login, query context.Context) (reply, error) {
		conn, err := s.pool.Acquire(login)
		if err != nil {
			return reply{}, s.explain(err)
		}
		defer conn.Release()
		if err := ctx.Err(); err != nil {
			return reply{}, err // the connection serves the next call
		}
		return s.run(query, conn.Conn().PgConn(), operation)
	}
	if s.owned == nil {
		return attempt(ctx, ctx)
	}
	return linger.Do(ctx, s.owned, func(query context.Context) (reply, error) {
		return attempt(context.WithoutCancel(ctx), query) // the pool bounds logins and pings
	})
}

// run makes the table if need be.
func (s *Store) run(ctx context.Context, pg *pgconn.PgConn, operation string) (reply, error) {
	sql := beginSQL + operation + s.statusSQL()
	results, err := pg.Exec(ctx, sql).ReadAll()
	if code(err) == undefinedTable {
		// Losing the race to make the table takes many forms, so the outcome counts
		// only if there is still none.
		_, createErr := pg.Exec(ctx, s.createSQL()).ReadAll()
		if results, err = pg.Exec(ctx, sql).ReadAll(); code(err) == undefinedTable && createErr != nil {
			err = createErr
		}
	}
	var status store.Status
	if err == nil {
		status, err = parseStatus(results[len(results)-1].Rows[0])
	}
	if err != nil {
		if readOnly(err) {
			_ = pg.Close(ctx) // the next connection may find the primary
		}
		return reply{}, s.explain(err)
	}
	return reply{results[len(results)-2].Rows, status}, nil
}

// code returns the SQLSTATE of err, or "".
func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}
