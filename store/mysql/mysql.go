// Package mysql keeps firn's reservations in MySQL or MariaDB. All namespaces
// share one table, firn_reservations, which is made at first use.
package mysql

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/firn-id/firn/internal/linger"
	"github.com/firn-id/firn/store"
)

// Store is a [store.Store] and a [store.Examiner].
type Store struct {
	db       *sql.DB
	owned    bool
	gate     linger.Gate // with no grace on the caller's pool, which may hold many dead connections
	name     string
	database string // an SQL expression for its name
	table    string // quoted
}

// Options configure [New].
type Options struct {
	// Database holds the table; empty means the one that the pool connects to.
	Database string
}

// New returns a store that uses the caller's pool, whatever its isolation level,
// autocommit and DSN flags. That costs each call a round trip, to look at the
// session. Close leaves the pool open.
func New(db *sql.DB, opts Options) *Store {
	s := &Store{db: db, name: "mysql (the application's pool)", database: "DATABASE()", table: tableName}
	if opts.Database != "" {
		s.database = "_utf8mb4 " + bytesSQL(opts.Database)
		s.table = "`" + strings.ReplaceAll(opts.Database, "`", "``") + "`." + tableName
	}
	return s
}

// Info implements [store.Store].
func (s *Store) Info() store.Info { return store.Info{Name: s.name} }

// Close closes the connections that [Open] made.
func (s *Store) Close() error {
	if s.owned {
		_ = s.db.Close() // it fails only to say goodbye to a server that has gone
	}
	return nil
}

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, namespace string, keys ...string) (store.Table, error) {
	statement := s.statusSQL(s.readSQL(namespace, keys))
	return call(ctx, s, func(ctx context.Context, conn *sql.Conn) (store.Table, error) { return query(ctx, conn, statement) })
}

// Swap implements [store.Store].
func (s *Store) Swap(ctx context.Context, namespace string, swap store.Swap) (bool, store.Status, error) {
	type reply struct {
		matched bool
		status  store.Status
	}
	swap.Entries = slices.Clone(swap.Entries) // the call may outlast this one
	r, err := call(ctx, s, func(ctx context.Context, conn *sql.Conn) (reply, error) {
		matched, err := s.swap(ctx, conn, namespace, swap)
		if err != nil && !lostSwap(err) {
			return reply{}, err
		}
		t, err := query(ctx, conn, s.statusSQL(""))
		return reply{matched && err == nil, t.Status}, err
	})
	return r.matched, r.status, err
}

func (s *Store) swap(ctx context.Context, conn *sql.Conn, namespace string, swap store.Swap) (bool, error) {
	if swap.Header == "" {
		if _, err := conn.ExecContext(ctx, s.blankHeaderSQL(namespace)); err != nil {
			return false, err
		}
	}
	statement, want := s.swapSQL(namespace, swap)
	result, err := conn.ExecContext(ctx, statement)
	if err != nil {
		return false, err
	}
	affected, err := result.RowsAffected()
	return affected == want, err
}

// call runs an operation on one connection, making the table if need be.
func call[T any](ctx context.Context, s *Store, operation func(context.Context, *sql.Conn) (T, error)) (T, error) {
	return withConn(ctx, s, func(ctx context.Context, conn *sql.Conn) (T, error) {
		result, err := operation(ctx, conn)
		if number(err) == noSuchTable {
			// Another node may make the table meanwhile, so a failure counts only if
			// there is still none.
			_, createErr := conn.ExecContext(ctx, s.createSQL())
			if result, err = operation(ctx, conn); number(err) == noSuchTable && createErr != nil {
				err = createErr
			}
		}
		return result, err
	})
}

// query runs a statement from [Store.statusSQL].
func query(ctx context.Context, conn *sql.Conn, statement string) (store.Table, error) {
	rows, err := conn.QueryContext(ctx, statement)
	if err != nil {
		return store.Table{}, err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	t := store.Table{Entries: map[string]string{}}
	var status string
	for rows.Next() {
		var key sql.NullString
		var value string
		switch err := rows.Scan(&key, &value); {
		case err != nil:
			return store.Table{}, errForeign
		case !key.Valid:
			status = value
		case key.String == headerKey:
			t.Header = value
		default:
			t.Entries[key.String] = value
		}
	}
	if err := rows.Err(); err != nil {
		return store.Table{}, err
	}
	if t.Status, err = parseStatus(status); err != nil {
		return store.Table{}, err
	}
	return t, nil
}
