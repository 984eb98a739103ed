package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/firn-id/firn/store"
)

// A check is a finding, and the SQL condition under which it applies.
type check struct {
	when string
	store.Finding
}

var foreignFinding = store.Finding{Severe: true, Problem: foreignProblem, Remedy: foreignRemedy}

func (s *Store) checks() []check {
	return []check{
		{"NOT (" + writableSQL + ")", store.Finding{Severe: true, Problem: errReadOnly.Error(), Remedy: readOnlyRemedy}},
		{"SELECT " + foreignSQL + " FROM " + s.tableSQL(), foreignFinding},
		{"SELECT engine <> 'InnoDB' FROM " + s.tableSQL(), store.Finding{
			Severe: true, Problem: errEngine.Error(), Remedy: engineRemedy,
		}},
		{"@@innodb_flush_log_at_trx_commit IN (0, 2)", store.Finding{
			Problem: "innodb_flush_log_at_trx_commit is not 1, so a crash can lose acknowledged writes", Remedy: "set it to 1",
		}},
		{"@@log_bin AND @@sync_binlog <> 1", store.Finding{
			Problem: "sync_binlog is not 1, so a power cut can lose acknowledged writes", Remedy: "set it to 1",
		}},
		{replicasSQL, store.Finding{
			Problem: "the server has a binary log or a server_id, so it may have asynchronous replicas, and a failover can lose acknowledged writes",
			Remedy:  fmt.Sprintf("see that a failover stops the old primary within the overlap (%v unless set)", replicaOverlap),
		}},
	}
}

// Examine implements [store.Examiner].
func (s *Store) Examine(ctx context.Context, namespace string) ([]store.Finding, error) {
	return withConn(ctx, s, func(ctx context.Context, conn *sql.Conn) (findings []store.Finding, err error) {
		for _, c := range s.checks() {
			var applies sql.NullBool
			if err := conn.QueryRowContext(ctx, "SELECT ("+c.when+")").Scan(&applies); err != nil {
				return nil, err
			}
			if applies.Bool {
				findings = append(findings, c.Finding)
			}
		}
		// To prepare a statement checks its rights and its columns, and runs nothing.
		swap, _ := s.swapSQL(namespace, store.Swap{})
		problem, err := "the user may not read and write "+s.table, prepare(ctx, conn, swap)
		if is(err, noSuchTable) {
			problem, err = s.table+" does not exist, and the user may not create it", prepare(ctx, conn, s.createSQL())
		}
		switch {
		case denied(err):
			findings = append(findings, store.Finding{Severe: true, Problem: problem, Remedy: rightsRemedy})
		case foreign(err):
			if !slices.Contains(findings, foreignFinding) {
				findings = append(findings, foreignFinding)
			}
		case !readOnly(err):
			return findings, err
		}
		return findings, nil
	})
}

func prepare(ctx context.Context, conn *sql.Conn, statement string) error {
	prepared, err := conn.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	return prepared.Close()
}
