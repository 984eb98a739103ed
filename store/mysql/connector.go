package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/linger"
)

// connector makes the connections of the store's own pool.
type connector struct{ cfg *mysql.Config }

func (connector) Driver() driver.Driver { return mysql.MySQLDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	// database/sql also connects in the background, with no deadline.
	ctx, cancel := context.WithTimeout(ctx, linger.LoginTimeout)
	defer cancel()
	cfg, log := c.cfg.Clone(), new(lastError)
	cfg.Logger = log
	plain, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := plain.Connect(ctx)
	if cause := log.Load(); cause != nil && errors.Is(err, mysql.ErrInvalidConn) {
		err = fmt.Errorf("connecting: %w", *cause)
	}
	if err != nil {
		return nil, err
	}
	// The timeouts keep calls that were given up from piling up behind someone's lock.
	for _, statement := range []string{isolationSQL, "SET autocommit = 1, lock_wait_timeout = 3, innodb_lock_wait_timeout = 3"} {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

// lastError takes the driver's log, which would go to standard error. Only there
// does the driver say why a connection broke, such as for a refused certificate.
type lastError struct{ atomic.Pointer[error] }

func (l *lastError) Print(values ...any) {
	for _, value := range values {
		if err, ok := value.(error); ok {
			l.Store(&err)
		}
	}
}
