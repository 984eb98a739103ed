package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"
)

// connectTimeout bounds the making of a connection. When a fleet starts at once
// logins queue, and if all gave up and began again, none would ever finish.
const connectTimeout = 15 * time.Second

// withConn lends use a connection that commits each statement by itself, and
// reads only what is committed.
func (s *Store) withConn(ctx context.Context, use func(*sql.Conn) error) error {
	conn, err := s.acquire(ctx)
	if err != nil {
		return explain(err)
	}
	defer conn.Close() //nolint:errcheck // it only goes back to the pool
	if !s.owned {
		restore, err := borrow(ctx, conn)
		defer restore()
		if err != nil {
			return explain(err)
		}
	}
	if err = use(conn); readOnly(err) || denied(err) {
		// The next connection may find the primary, and sees rights granted since.
		discard(conn)
	}
	return explain(err)
}

// acquire leaves a connection to be finished for a later call, if ctx ends first.
// Over a long link a handshake can take more than any one call is given.
func (s *Store) acquire(ctx context.Context) (*sql.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var conn *sql.Conn
	done := make(chan error)
	go func() {
		dialCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
		defer cancel()
		var err error
		conn, err = s.db.Conn(dialCtx)
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return conn, err
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for a connection: %w", ctx.Err())
	}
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
