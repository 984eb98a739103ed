package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/firn-id/firn/store"
)

// A check is a finding, and the SQL condition under which it applies. The
// condition sees n, the schema, and c, the table, both null if missing.
type check struct {
	when string
	store.Finding
}

func (s *Store) checks() []check {
	return []check{
		{"read_only", store.Finding{Severe: true, Problem: errReadOnly.Error(), Remedy: readOnlyRemedy}},
		{"n.oid IS NULL", store.Finding{
			Severe: true, Problem: fmt.Sprintf("the schema %q does not exist", s.schema), Remedy: schemaRemedy,
		}},
		{"c.oid IS NULL AND NOT has_schema_privilege(n.oid, 'CREATE')", store.Finding{
			Severe: true, Problem: s.table + " does not exist, and the role may not create it", Remedy: s.rightsRemedy(),
		}},
		{`NOT (has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
			AND has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'UPDATE'))`, store.Finding{
			Severe: true, Problem: "the role may not read and write " + s.table, Remedy: s.rightsRemedy(),
		}},
		{"NOT current_setting('fsync')::bool", store.Finding{
			Severe: true, Problem: "fsync is off, so a power cut loses acknowledged writes and can corrupt the table", Remedy: "set fsync = on",
		}},
		{"c.relpersistence = 'u'", store.Finding{
			Problem: s.table + " is unlogged, so a crash empties it and new nodes then wait", Remedy: "run ALTER TABLE " + s.table + " SET LOGGED",
		}},
		{"replicas AND current_setting('synchronous_standby_names') = ''", store.Finding{
			Problem: "the server may have asynchronous replicas, so a failover can lose acknowledged writes",
			Remedy:  fmt.Sprintf("see that a failover stops the old primary within the overlap (%v unless set), or set synchronous_standby_names", replicaOverlap),
		}},
	}
}

// Examine implements [store.Examiner]. It does not report synchronous_commit,
// since each swap turns that on for itself.
func (s *Store) Examine(ctx context.Context, namespace string) ([]store.Finding, error) {
	checks := s.checks()
	columns := []string{"c.relkind"}
	for _, c := range checks {
		columns = append(columns, c.when)
	}
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM (SELECT " + serverSQL + ") AS server (read_only, timeline, replicas)" +
		" LEFT JOIN pg_namespace n ON n.nspname = " + textSQL(s.schema) +
		" LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = '" + tableName + "'"

	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	defer conn.Release()
	pg := conn.Conn().PgConn()
	results, err := pg.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, s.explain(err)
	}
	row := results[0].Rows[0]
	var findings []store.Finding
	for i, c := range checks {
		if isTrue(row[i+1]) {
			findings = append(findings, c.Finding)
		}
	}
	if kind := string(row[0]); kind != "" {
		// A swap that can be planned fits the table's columns and key.
		_, err := pg.Exec(ctx, "EXPLAIN "+s.compareSQL(namespace, store.Swap{})).ReadAll()
		switch {
		case kind != "r" || foreign(err):
			findings = append(findings, store.Finding{Severe: true, Problem: s.foreignProblem(), Remedy: foreignRemedy})
		case err != nil && !errors.As(err, new(*pgconn.PgError)):
			return nil, s.explain(err)
		}
	}
	return findings, nil
}
