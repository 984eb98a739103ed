package resp

import (
	"fmt"
	"math"
	"strings"

	"github.com/firn-id/firn/internal/quote"
	"github.com/firn-id/firn/internal/server"
)

// A command either writes one reply or returns an error.
type command struct {
	run         func(*conn, request) error
	least, most int    // arguments
	usage       string // of the arguments
	open        bool   // it needs no token
	immediate   bool   // MULTI does not queue it
}

const many = math.MaxInt

// commands is filled by init, since EXEC refers back to it.
var commands map[string]*command

func init() {
	counter := &command{run: refuseCounter, most: many}
	commands = map[string]*command{
		"GET":       {run: (*conn).get, least: 1, most: 1, usage: "NAMESPACE"},
		"MGET":      {run: (*conn).mget, least: 1, most: many, usage: "NAMESPACE..."},
		"FIRN.NEXT": {run: (*conn).next, least: 2, most: many, usage: nextUsage},
		"INCR":      counter,
		"INCRBY":    counter,

		"MULTI":   {run: (*conn).startMulti, immediate: true},
		"EXEC":    {run: (*conn).exec, immediate: true},
		"DISCARD": {run: (*conn).discard, immediate: true},

		"AUTH":    {run: (*conn).auth, least: 1, most: 2, usage: "[USER] TOKEN", open: true},
		"HELLO":   {run: (*conn).hello, most: many, open: true},
		"QUIT":    {run: (*conn).quit, most: many, open: true, immediate: true},
		"PING":    {run: (*conn).ping, most: 1, usage: "[MESSAGE]"},
		"ECHO":    {run: (*conn).ping, least: 1, most: 1, usage: "MESSAGE"},
		"SELECT":  {run: (*conn).selectDB, least: 1, most: 1, usage: "0"},
		"CLIENT":  {run: (*conn).client, least: 1, most: many, usage: clientUsage},
		"COMMAND": {run: (*conn).describe, most: many},
		"CONFIG":  {run: (*conn).config, least: 2, most: many, usage: configUsage},
		"INFO":    {run: (*conn).info, most: many},
	}
}

// maxKeywordBytes is above the length of every command and option.
const maxKeywordBytes = 16

// keyword returns word i in upper case, or "" if there is none or it is no keyword.
func (r request) keyword(i int) string {
	if i >= r.len() || len(r.word(i)) > maxKeywordBytes {
		return ""
	}
	return strings.ToUpper(string(r.word(i)))
}

// lookUp returns the request's command, or nil.
func lookUp(r request) *command {
	name := r.word(0)
	var upper [maxKeywordBytes]byte
	if len(name) > len(upper) {
		return nil
	}
	for i, b := range name {
		if upper[i] = b; 'a' <= b && b <= 'z' {
			upper[i] -= 'a' - 'A'
		}
	}
	return commands[string(upper[:len(name)])]
}

// dispatch answers a request. denied is why the connection is not authenticated, or nil.
func (c *conn) dispatch(r request, denied error) {
	var err error
	switch cmd, args := lookUp(r), r.len()-1; {
	case denied != nil && (cmd == nil || !cmd.open):
		err = fmt.Errorf("%w: send it with AUTH or HELLO", denied)
	case cmd == nil:
		err = server.BadRequest.Errorf("unknown command %s: firn issues IDs with GET, MGET and FIRN.NEXT", quote.Short(string(r.word(0))))
	case args < cmd.least || args > cmd.most:
		err = usageError(r, cmd.usage)
	case c.multi != nil && !cmd.immediate:
		err = c.enqueue(r)
	default:
		err = cmd.run(c, r)
	}
	if err != nil {
		c.fail(err)
		if c.multi != nil {
			c.multi.spoilt = true
		}
	}
}

func usageError(r request, usage string) error {
	return server.BadRequest.Errorf("wrong arguments: use %s %s", r.keyword(0), usage)
}
