// Package mysql keeps firn's reservations in MySQL or MariaDB. All namespaces
// share one table, firn_reservations, which is made at first use.
package mysql

import (
	"context"
	"database/sql"
	"strings"

	"github.com/firn-id/firn/store"
)

// Store is a [store.Store] and a [store.Examiner].
type Store struct {
	db       *sql.DB
	owned    bool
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
func (s *Store) Read(ctx context.Context, namespace string, keys ...string) (t store.Table, err error) {
	err = s.call(ctx, func(conn *sql.Conn) (err error) {
		t, err = query(ctx, conn, s.statusSQL(s.readSQL(namespace, keys)))
		return err
	})
	return t, err
}

// Swap implements [store.Store].
func (s *Store) Swap(ctx context.Context, namespace string, swap store.Swap) (matched bool, status store.Status, err error) {
	err = s.call(ctx, func(conn *sql.Conn) (err error) {
		if matched, err = s.swap(ctx, conn, namespace, swap); err != nil && !lostSwap(err) {
			return err
		}
		t, err := query(ctx, conn, s.statusSQL(""))
		status = t.Status
		return err
	})
	return matched && err == nil, status, err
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
func (s *Store) call(ctx context.Context, operation func(*sql.Conn) error) error {
	return s.withConn(ctx, func(conn *sql.Conn) error {
		err := operation(conn)
		if number(err) == noSuchTable {
			// Another node may make the table meanwhile, so a failure counts only if
			// there is still none.
			_, createErr := conn.ExecContext(ctx, s.createSQL())
			if err = operation(conn); number(err) == noSuchTable && createErr != nil {
				err = createErr
			}
		}
		return err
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
