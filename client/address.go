package client

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/firn-id/firn"
)

// defaultPort is firn serve's, for an address with neither a scheme nor a port.
const defaultPort = "7480"

// address is how to reach a server.
type address struct {
	url    string // what errors call it
	dial   string // the host and port
	host   string // the Host header
	prefix string // the path under which a reverse proxy has the server
	tls    *tls.Config
}

// parseAddress quotes no address that might hold a password or a token.
func parseAddress(text string, config *tls.Config) (address, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsAny(text, "@?#") {
		return address{}, fmt.Errorf("%w: a server's address has a user, a query or a fragment: give the token and the namespace in Options", firn.ErrInvalidOptions)
	}
	full := text
	bare := !strings.Contains(text, "://")
	if bare {
		if full = "http://" + text; config != nil {
			full = "https://" + text
		}
	}
	u, err := url.Parse(full)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") || !validPort(u.Port()) || (u.Scheme != "http" && u.Scheme != "https") {
		return address{}, fmt.Errorf("%w: server %q: give each as HOST:PORT, http://HOST:PORT or https://HOST:PORT", firn.ErrInvalidOptions, text)
	}
	if bare && u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), defaultPort)
	}
	a := address{host: u.Host, prefix: strings.TrimRight(u.EscapedPath(), "/")}
	a.url = u.Scheme + "://" + a.host + a.prefix
	port := "80"
	if u.Scheme == "https" {
		port, a.tls = "443", cmp.Or(config, &tls.Config{}).Clone()
		a.tls.NextProtos = nil // a config shared with net/http may offer HTTP/2
	}
	a.dial = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return a, nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || (err == nil && n > 0)
}
