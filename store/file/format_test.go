package file

import (
	"bytes"
	"errors"
	"testing"

	"github.com/firn-id/firn/internal/table"
	"github.com/firn-id/firn/store"
)

func withChecksum(body string) []byte { return appendChecksum([]byte(body), []byte(body)) }

// Files that users have must stay readable.
func TestFormatIsStable(t *testing.T) {
	const want = "firn state 1\nheader\th\n1\tone\nheader\t雪 \ncrc32 b1296d68\n"
	got, err := encode(table.Table{Header: "h", Entries: map[string]string{"header": "雪 ", "1": "one"}})
	if err != nil || string(got) != want {
		t.Errorf("encode = %q, %v; want %q", got, err, want)
	}
}

// Whatever decode accepts is exactly what encode writes for that table.
func FuzzDecode(f *testing.F) {
	for _, body := range []string{
		"", "firn state 2\n", "firn state 01\nheader\t\n", "firn state 1\n", "firn state 1\nheader\t", "firn state 1\nheader\t\n",
		"firn state 1\nheader\th\na\t1\nb\t2\n", "firn state 1\nheader\th\na\t1\na\t2\n",
		"firn state 1\nheader\th\na\t\n", "firn state 1\nheader\th\na\t1",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, data := range [][]byte{[]byte(body), withChecksum(body)} {
			decoded, err := decode("path", data)
			if err != nil {
				if !errors.Is(err, store.ErrPermanent) {
					t.Fatalf("decode(%q): %v is not permanent", data, err)
				}
			} else if again, err := encode(decoded); err != nil || !bytes.Equal(again, data) {
				t.Fatalf("%q came back as %q, %v", data, again, err)
			}
		}
	})
}
