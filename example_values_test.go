package firn_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/firn-id/firn"
)

func ExampleID_json() {
	data, err := json.Marshal(map[string]firn.ID{"id": 1757736463432491008})
	fmt.Println(string(data), err)
	// Output: {"id":"1757736463432491008"} <nil>
}

func ExampleFormat_Append() {
	fmt.Printf("%s\n", firn.Base62.Append(nil, 61))
	fmt.Printf("%s\n", firn.Base62.Append(nil, 62))
	// Output:
	// 0000000000z
	// 00000000010
}

func ExampleLayout_Decode() {
	parts, err := firn.Twitter.Decode(1757736463432491008)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(parts.Time, parts.Fields["datacenter"], parts.Worker, parts.Sequence)
	// Output: 2024-02-14 12:00:04.703 +0000 UTC 18 18 0
}

func ExampleLayout_Bounds() {
	day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	lo, hi, err := firn.Snowflake.Bounds(day, day.AddDate(0, 0, 1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("id >= %d AND id < %d\n", lo, hi)
	// Output: id >= 1741610183685046272 AND id < 1741972571550646272
}

func ExampleParseLayout() {
	epoch := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	layout, err := firn.ParseLayout("time:39,tag.business:5,worker:5,datacenter:3,sequence:12", epoch, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(layout.End().Format(time.DateOnly))
	_, err = layout.Compose(firn.Parts{Time: epoch, Fields: firn.Values{"business": 4, "datacenter": 8}})
	fmt.Println(err)
	// Output:
	// 2034-09-17
	// firn: datacenter 8 is out of range: use 0 to 7
}
