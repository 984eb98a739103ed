package main

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/firn-id/firn"
)

// maxBodyBytes is plenty for a note.
const maxBodyBytes = 64 << 10

type note struct {
	ID   firn.ID `json:"id"` // a string in JSON, and a bigint in SQL
	Text string  `json:"text"`
}

func routes(ids *firn.Generator, db *pgxpool.Pool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /notes", func(w http.ResponseWriter, r *http.Request) {
		var n note
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&n)
		if err != nil || n.Text == "" || strings.ContainsRune(n.Text, 0) { // PostgreSQL's text has no NUL
			http.Error(w, `send {"text": "..."}, of up to 64 KiB`, http.StatusBadRequest)
			return
		}
		// firn returns an error where it cannot be sure of an ID, and recovers by itself.
		if n.ID, err = ids.Next(r.Context()); err != nil {
			fail(w, http.StatusServiceUnavailable, err)
			return
		}
		if _, err := db.Exec(r.Context(), "INSERT INTO notes (id, text) VALUES ($1, $2)", n.ID, n.Text); err != nil {
			fail(w, http.StatusInternalServerError, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(n) // fails only if the client has gone
	})
	// Status does not call Redis, and Err stays nil through a short outage of it.
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if err := ids.Status().Err; err != nil {
			fail(w, http.StatusServiceUnavailable, err)
		}
	})
	return mux
}

func fail(w http.ResponseWriter, status int, err error) {
	slog.Error("request failed", "err", err)
	http.Error(w, http.StatusText(status), status)
}
