package file

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firn-id/firn/internal/table"
	"github.com/firn-id/firn/store"
)

// A state file is these lines, with a tab before each value:
//
//	firn state 1
//	header	VALUE
//	KEY	VALUE      (one per entry, in order of key)
//	crc32 89abcdef
//
// Every later format must keep the first and last lines, which is how a newer
// file is told from a damaged one.
const (
	formatVersion = 1
	versionPrefix = "firn state "
	headerPrefix  = "header\t"
	checksumBytes = len("crc32 89abcdef\n")

	// maxStateBytes bounds the memory of a call. It is over 100 times a table
	// of 4,096 workers.
	maxStateBytes = 64 << 20
)

func appendChecksum(dst, body []byte) []byte {
	return fmt.Appendf(dst, "crc32 %08x\n", crc32.ChecksumIEEE(body))
}

// checksumOf returns the bytes where a state file has its checksum.
func checksumOf(data []byte) []byte { return data[max(0, len(data)-checksumBytes):] }

// encode refuses a table that decode would not give back.
func encode(t table.Table) ([]byte, error) {
	data := fmt.Appendf(nil, "%s%d\n%s%s\n", versionPrefix, formatVersion, headerPrefix, t.Header)
	if strings.Contains(t.Header, "\n") {
		return nil, fmt.Errorf("header %.80q has a control character", t.Header)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Entries)) {
		value := t.Entries[key]
		if value == "" || strings.ContainsAny(key, "\t\n") || strings.Contains(value, "\n") {
			return nil, fmt.Errorf("entry %.80q is empty or has a control character", key)
		}
		data = append(append(data, key...), '\t')
		data = append(append(data, value...), '\n')
	}
	if data = appendChecksum(data, data); len(data) > maxStateBytes {
		return nil, fmt.Errorf("the table would pass the limit of %d MiB; spread it over several namespaces", maxStateBytes>>20)
	}
	return data, nil
}

// decode parses the state file at path.
func decode(path string, data []byte) (table.Table, error) {
	checksum := checksumOf(data)
	body := data[:len(data)-len(checksum)]
	if !bytes.Equal(checksum, appendChecksum(nil, body)) {
		return table.Table{}, damaged(path, "it is cut short or fails its checksum")
	}

	first, rest, _ := strings.Cut(string(body), "\n")
	if first != versionPrefix+strconv.Itoa(formatVersion) {
		number, ok := strings.CutPrefix(first, versionPrefix)
		if version, err := strconv.Atoi(number); ok && err == nil && version > formatVersion {
			return table.Table{}, store.Permanent(fmt.Errorf(
				"%s has format %d, which is newer than the format %d that this firn reads; upgrade firn", path, version, formatVersion))
		}
		return table.Table{}, damaged(path, "it has no format version")
	}

	second, rest, ended := strings.Cut(rest, "\n")
	header, ok := strings.CutPrefix(second, headerPrefix)
	if !ok || !ended {
		return table.Table{}, damaged(path, "it has no header line")
	}
	t := table.Table{Header: header, Entries: make(map[string]string, strings.Count(rest, "\n"))}
	previous := ""
	for line := range strings.Lines(rest) {
		line, ended := strings.CutSuffix(line, "\n")
		key, value, _ := strings.Cut(line, "\t")
		if !ended || value == "" || len(t.Entries) > 0 && key <= previous {
			return table.Table{}, damaged(path, fmt.Sprintf("entry %.80q is malformed or out of order", key))
		}
		t.Entries[key], previous = value, key
	}
	return t, nil
}
