// Notes is a small web service whose rows in PostgreSQL have firn IDs as their
// primary keys. Any number of copies can run at once, with the same settings.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/redis"
)

const (
	// startWait outlasts a failover of Redis, and the wait for a worker after it.
	startWait = time.Minute
	// requestTime bounds the reading of a request, and the wait for the last ones.
	requestTime = 20 * time.Second
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	if err := run(*listen, os.Getenv("FIRN_STORE"), os.Getenv("DATABASE_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(listen, storeURL, databaseURL string) (err error) {
	if storeURL == "" || databaseURL == "" {
		return errors.New("set FIRN_STORE to a Redis URL, and DATABASE_URL to a PostgreSQL URL")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	db, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()

	st, err := redis.Open(ctx, storeURL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()

	// Open returns once it can issue, so the port opens only when inserts will work.
	// The generator outlives ctx, and serves the requests that a signal finds in flight.
	ids, err := firn.Open(ctx, st, firn.Options{Wait: startWait})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ids.Close()) }() // frees the worker for the next process

	server := &http.Server{Addr: listen, Handler: routes(ids, db), ReadTimeout: requestTime}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.Background(), requestTime)
	defer cancel()
	return server.Shutdown(drain)
}
