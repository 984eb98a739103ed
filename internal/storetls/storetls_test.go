package storetls_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/storetls"
	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/store"
)

type params = map[string]string

func TestConfig(t *testing.T) {
	c := testenv.NewCert(t, t.TempDir())
	for _, tc := range []struct {
		params       params
		on, ca, cert bool
	}{
		{params: nil},
		{params: params{"tls": "false"}},
		{params: params{"tls": "true"}, on: true},
		{params: params{"tls_ca": c.CA}, on: true, ca: true},
		{params: params{"tls_cert": c.Cert, "tls_key": c.Key}, on: true, cert: true},
	} {
		cfg, err := storetls.Config(tc.params)
		if err != nil || (cfg != nil) != tc.on || tc.on && ((cfg.RootCAs != nil) != tc.ca || (cfg.Certificates != nil) != tc.cert) {
			t.Errorf("%v: got %+v, %v", tc.params, cfg, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	c, other := testenv.NewCert(t, t.TempDir()), testenv.NewCert(t, t.TempDir())
	for says, p := range map[string]params{
		"true or false":  {"tls": "maybe"},
		"contradicts":    {"tls": "false", "tls_ca": c.CA},
		"missing.pem":    {"tls_ca": c.CA + "missing.pem"},
		"no certificate": {"tls_ca": c.Key},
		"give both":      {"tls_cert": c.Cert},
		"does not match": {"tls_cert": c.Cert, "tls_key": other.Key},
	} {
		if _, err := storetls.Config(p); !errors.Is(err, store.ErrPermanent) || !strings.Contains(err.Error(), says) {
			t.Errorf("%v: got %v; want a permanent error with %q", p, err, says)
		}
	}
}
