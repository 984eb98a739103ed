package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// maxQuoted bounds a server's text in an error.
const maxQuoted = 400

// protocol writes the requests of one client, and reads the errors in replies.
type protocol struct{ namespace, kind, token string }

func (p *protocol) get(a address, path string) []byte {
	return p.request(a, http.MethodGet, path, "Accept: application/json\r\n")
}

// issue is a POST, which no cache may answer.
func (p *protocol) issue(a address, count int, tags string) []byte {
	path := "/v1/ids?count=" + strconv.Itoa(count) + "&namespace=" + url.QueryEscape(p.namespace)
	if tags != "" {
		path += "&" + tags
	}
	return p.request(a, http.MethodPost, path, "Accept: text/plain\r\nContent-Length: 0\r\n")
}

func (p *protocol) request(a address, method, path, headers string) []byte {
	if p.token != "" {
		headers += "Authorization: Bearer " + p.token + "\r\n"
	}
	return []byte(method + " " + a.prefix + path + " HTTP/1.1\r\nHost: " + a.host + "\r\n" + headers + "\r\n")
}

// statusError is a reply other than 200.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// check returns the error that a reply stands for, if any.
func (p *protocol) check(r reply) error {
	if r.status == http.StatusOK {
		return nil
	}
	var problem struct{ Detail string }
	ours := strings.HasPrefix(r.contentType, "application/problem+json") && json.Unmarshal(r.body, &problem) == nil
	text := fmt.Sprintf("%d %s", r.status, http.StatusText(r.status))
	if problem.Detail != "" {
		text += ": " + p.quotable(problem.Detail)
	}
	var err error
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		err = fmt.Errorf("%w: %s", ErrUnauthorized, text)
	case r.status == http.StatusBadRequest && ours:
		err = fmt.Errorf("%w: %s", ErrBadRequest, text)
	case r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests:
		err = errors.New(text)
	case r.status/100 == 3:
		err = badReplyf("%s: redirects are not followed, so give the server's own address", text)
	default:
		err = badReplyf("%s", text)
	}
	return statusError{err, r.status}
}

// quotable makes a server's text fit for an error: short, one line, and without the token.
func (p *protocol) quotable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	if p.token != "" {
		text = strings.ReplaceAll(text, p.token, "[token]")
	}
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "..."
	}
	return text
}
