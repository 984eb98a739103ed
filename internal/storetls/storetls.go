// Package storetls reads the TLS parameters that all stores' URLs share.
package storetls

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strconv"

	"github.com/firn-id/firn/internal/storeaddr"
)

// Params returns the names of the TLS parameters, and the others given.
func Params(others ...string) []string {
	return append([]string{"tls", "tls_ca", "tls_cert", "tls_key"}, others...)
}

// Config returns the configuration that params ask for, or nil if TLS is off.
// Naming a file turns it on. ServerName is left to whoever dials.
func Config(params map[string]string) (*tls.Config, error) {
	ca, cert, key := params["tls_ca"], params["tls_cert"], params["tls_key"]
	on := ca+cert+key != ""
	if text, given := params["tls"]; given {
		asked, err := strconv.ParseBool(text)
		if err != nil {
			return nil, storeaddr.Errorf("tls takes true or false")
		}
		if on && !asked {
			return nil, storeaddr.Errorf("tls=false contradicts tls_ca, tls_cert and tls_key; remove one or the other")
		}
		on = asked
	}
	if !on {
		return nil, nil
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		text, err := os.ReadFile(ca)
		if err != nil {
			return nil, storeaddr.Errorf("tls_ca: %w; give the path of the authority's PEM file", err)
		}
		cfg.RootCAs = x509.NewCertPool()
		if !cfg.RootCAs.AppendCertsFromPEM(text) {
			return nil, storeaddr.Errorf("tls_ca: %q holds no certificate; give the authority's PEM file", ca)
		}
	}
	if (cert == "") != (key == "") {
		return nil, storeaddr.Errorf("tls_cert and tls_key go together; give both, even if they are one file")
	}
	if cert != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, storeaddr.Errorf("tls_cert and tls_key: %w; give the PEM files of a certificate and of its unencrypted key", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}
