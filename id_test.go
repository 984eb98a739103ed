package firn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

const exactID ID = 636507967185264641 // a float64 would lose the last digit

func TestIDInJSON(t *testing.T) {
	data, err := json.Marshal(map[ID]ID{7: exactID})
	if string(data) != `{"7":"636507967185264641"}` {
		t.Error(string(data), err)
	}
	var back map[ID]ID
	if err := json.Unmarshal(data, &back); back[7] != exactID {
		t.Error(back, err)
	}
	for text, want := range map[string]ID{`636507967185264641`: exactID, `"636507967185264641"`: exactID, `"\u00312"`: 12, `null`: 9} {
		id := ID(9)
		if err := json.Unmarshal([]byte(text), &id); id != want || err != nil {
			t.Error(text, id, err)
		}
	}
	for text, want := range map[string]string{
		`6.3e17`: "rounded", `1.5`: "whole number", `-5`: "negative", `""`: "empty",
		`"null"`: "digit", `true`: "digit", `[1]`: "digit", `9223372036854775808`: "largest",
	} {
		id := ID(9)
		checkError(t, json.Unmarshal([]byte(text), &id), ErrInvalidID, want)
		if id != 9 {
			t.Errorf("%s changed the ID to %d", text, id)
		}
	}
	_, err = json.Marshal(ID(-1))
	checkError(t, err, ErrInvalidID, "negative")
}

func TestIDInFmtAndSlog(t *testing.T) {
	if got := fmt.Sprintf("%d %[1]v %[1]s %[1]q %[1]x %#[1]X %05[1]d %-4[1]s|", ID(255)); got != `255 255 255 "255" ff 0XFF 00255 255 |` {
		t.Error(got)
	}
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("", "id", exactID)
	if !strings.Contains(log.String(), `"id":"636507967185264641"`) {
		t.Error(log.String())
	}
}

func TestIDTextDoesNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 18)
	if allocs := testing.AllocsPerRun(100, func() {
		var id ID
		text, _ := exactID.AppendText(buf)
		if err := id.UnmarshalText(text); id != exactID {
			t.Error(id, err)
		}
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// echoDB answers each query with its argument, so that values pass through
// database/sql's conversions in both directions.
type echoDB struct {
	driver.Conn
	value driver.Value
}

func (db echoDB) Connect(context.Context) (driver.Conn, error) { return db, nil }
func (echoDB) Driver() driver.Driver                           { return nil }
func (echoDB) Close() error                                    { return nil }
func (echoDB) Columns() []string                               { return []string{"id"} }
func (db echoDB) Next(row []driver.Value) error                { row[0] = db.value; return nil }

func (echoDB) QueryContext(_ context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	return echoDB{value: args[0].Value}, nil
}

func TestIDInSQL(t *testing.T) {
	db := sql.OpenDB(echoDB{})
	defer func() { _ = db.Close() }()
	for _, arg := range []any{exactID, sql.Null[ID]{V: exactID, Valid: true}, exactID.String(), []byte(exactID.String())} {
		var id ID
		if err := db.QueryRow("", arg).Scan(&id); id != exactID {
			t.Errorf("%T: %d, %v", arg, id, err)
		}
	}
	nullable := sql.Null[ID]{Valid: true}
	if err := db.QueryRow("", nil).Scan(&nullable); nullable.Valid || err != nil {
		t.Error(nullable, err)
	}
	var id ID
	for arg, want := range map[any]string{nil: "sql.Null", 6.3e17: "BIGINT", -1: "negative", ID(-1): "negative", "x": "digit"} {
		checkError(t, db.QueryRow("", arg).Scan(&id), ErrInvalidID, want)
	}
	checkError(t, id.Scan(uint64(1<<63)), ErrInvalidID, "largest")
	if err := id.Scan(uint64(exactID)); id != exactID {
		t.Error(id, err)
	}
}

func FuzzUnmarshalJSON(f *testing.F) {
	for _, seed := range []string{`1`, `"1"`, `"\u0031"`, `"`, `null`, `6.3e17`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var id ID
		if err := id.UnmarshalJSON(data); err != nil {
			if !errors.Is(err, ErrInvalidID) {
				t.Fatal(err)
			}
			return
		}
		want := json.Number("0")
		if err := json.Unmarshal(data, &want); err != nil || want.String() != id.String() {
			t.Fatalf("%q gave %d, but encoding/json gives %s, %v", data, id, want, err)
		}
	})
}
