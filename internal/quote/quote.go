// Package quote puts users' text into messages safely.
package quote

import "strconv"

// maxBytes shows any ID or name whole, and keeps a message on one line.
const maxBytes = 64

// Short returns text in quotes, with control characters escaped and a long
// tail left off. The result never shares memory with text.
func Short(text string) string {
	if len(text) <= maxBytes {
		return strconv.Quote(text)
	}
	return strconv.Quote(text[:maxBytes]) + "... (" + strconv.Itoa(len(text)) + " bytes)"
}
