package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/firn-id/firn/internal/linger"
)

// withConn lends use a connection that commits each statement by itself, and
// reads only what is committed.
func withConn[T any](caller context.Context, s *Store, use func(context.Context, *sql.Conn) (T, error)) (T, error) {
	result, err := linger.Do(caller, &s.gate, func(ctx context.Context) (result T, err error) {
		login, cancel := context.WithTimeout(context.WithoutCancel(ctx), linger.LoginTimeout)
		defer cancel()
		conn, err := s.db.Conn(login)
		if err != nil {
			return result, err
		}
		defer conn.Close() //nolint:errcheck // it only goes back to the pool
		if err := caller.Err(); err != nil {
			return result, err // the connection serves the next call
		}
		if !s.owned {
			restore, err := borrow(ctx, conn)
			defer restore()
			if err != nil {
				return result, err
			}
		}
		if result, err = use(ctx, conn); readOnly(err) || denied(err) {
			// The next connection may find the primary, and sees rights granted since.
			discard(conn)
		}
		return result, err
	})
	return result, explain(err)
}

// borrow changes what is unfit in a session of the caller's pool, until restore.
func borrow(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	var undo []string
	restore = func() {
		for _, statement := range undo {
			if _, err := conn.ExecContext(ctx, statement); err != nil {
				discard(conn)
			}
		}
	}
	var manual, dirty bool
	if err := conn.QueryRowContext(ctx, "SELECT @@autocommit = 0, "+either("@@transaction_isolation", "@@tx_isolation")+
		" = 'READ-UNCOMMITTED' LIMIT 1").Scan(&manual, &dirty); err != nil {
		return restore, err
	}
	if manual {
		undo = append(undo, "SET autocommit = 0")
		_, err = conn.ExecContext(ctx, "SET autocommit = 1")
	}
	if dirty && err == nil {
		undo = append(undo, "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
		_, err = conn.ExecContext(ctx, isolationSQL)
	}
	return restore, err
}

const isolationSQL = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

// discard keeps a connection from going back to its pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }
