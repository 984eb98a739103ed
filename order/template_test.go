package order

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
)

const (
	stamp   = "{time:yyyyMMddHHmmss}"
	slot    = "{worker:2}{sequence:4}"
	classic = stamp + slot + "{tag.source:2}"
)

// goodTemplates has one of each shape that is accepted.
var goodTemplates = []string{
	DefaultTemplate,
	classic,
	"{time:yyMMddHHmmssSSS}{worker:1}{sequence:1}",
	"{region:1}-{time:yyyy-MM-dd}T{time:HH:mm:ss.S}/{sequence:2}{worker:3}{check}x",
	"订单7{time:yyMMdd}{tag.shop:3}{time:HHmmssSS}Ⱥ{worker:18}{sequence:18}{check}",
}

func mustTemplate(t testing.TB, text, zone string) *Template {
	t.Helper()
	template, err := ParseTemplate(text, zone)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

var badTemplates = map[string]string{
	"{time:MMddHHmmss}" + slot:                      "no year",
	"{time:yyyyddHHmmss}" + slot:                    "no month",
	"{time:yyyyMMdd}" + slot:                        "no hour",
	"{time:yyyyMMddHHmmSSS}" + slot:                 "no second",
	slot:                                            "no year",
	"{time}" + slot:                                 "has no part",
	"{time:20060102150405}" + slot:                  "has no part",
	"{time:yyyyMMddhhmmss}" + slot:                  "12-hour",
	"{time:YYYYMMddHHmmss}" + slot:                  `"YYYY" is not a part`,
	"{time:yyyyMddHHmmss}" + slot:                   `"M" is not a part`,
	"{time:yyyyMMddHHmmssSSSSSS}" + slot:            "is not a part",
	"{time:yyyymmddHHmmss}" + slot:                  "minute twice",
	stamp + "{time:yy}" + slot:                      "year twice",
	"{time:ddMMyyyyHHmmss}" + slot:                  "would not sort",
	"{time:HHmmss}{time:yyyyMMdd}" + slot:           "would not sort",
	"{time:SSS}" + stamp + slot:                     "would not sort",
	"{worker:2}" + stamp + "{sequence:4}":           "would not sort",
	stamp + slot + "{time:SSS}":                     "would not sort",
	stamp + "{sequence:4}":                          "no worker",
	stamp + "{worker:2}{seq:4}":                     "no sequence",
	stamp + slot + "{worker:1}":                     "two fields",
	stamp + slot + "{a:1}{tag.a:1}":                 "two fields",
	stamp + slot + "{tag.worker:1}":                 "cannot be named",
	stamp + slot + "{9:1}":                          "starts with a letter",
	stamp + "{worker:2}{sequence:0}":                "1 to 18",
	stamp + "{worker:2}{sequence:19}":               "1 to 18",
	stamp + "{worker}{sequence:4}":                  "1 to 18",
	stamp + "{check}" + slot:                        "after the last",
	stamp + slot + "{check}-1":                      "after the last",
	stamp + slot + "{check}{check}":                 "one check digit",
	stamp + slot + "{check:2}":                      "one check digit",
	stamp + "{worker:2{sequence:4}":                 "not closed",
	stamp + slot + "{":                              "not closed",
	stamp + slot + "}":                              "closes no field",
	"=" + stamp + slot:                              "formula",
	" @" + stamp + slot:                             "formula",
	"{time:-yyyyMMddHHmmss}" + slot:                 "formula",
	"N\x1b" + stamp + slot:                          "escaped",
	"N\u202e" + stamp + slot:                        "escaped",
	`N"` + stamp + slot:                             "escaped",
	"N\xff" + stamp + slot:                          "UTF-8",
	stamp + slot + "{a:18}{b:18}{c:18}":             "64 is the limit",
	strings.Repeat("N", 1<<20) + stamp + slot + "x": "256 is the limit",
}

func TestTemplatesRefused(t *testing.T) {
	for text, want := range badTemplates {
		_, err := ParseTemplate(text, "")
		if !errors.Is(err, ErrInvalidTemplate) || !errors.Is(err, firn.ErrInvalidLayout) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: %v; want %q", text, err, want)
		}
	}
}

func TestCanonicalSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"": DefaultTemplate,
		"N{ TIME : yyyyMMdd }{time:HHmmss}{Worker:02}{sequence: 4}{check:1}": DefaultTemplate,
		"{time:yyyyMMdd-HHmmss}" + slot + "{TAG.Source:2}":                   "{time:yyyyMMdd}-{time:HHmmss}" + slot + "{tag.source:2}",
	} {
		if got := mustTemplate(t, " "+text+"\n", "").String(); got != want {
			t.Errorf("%q is spelt %q, want %q", text, got, want)
		}
	}
}

func TestLifetime(t *testing.T) {
	for text, want := range map[string]int{DefaultTemplate: 10000, "{time:yyMMddHHmmss}" + slot: 2100} {
		template := mustTemplate(t, text, "Pacific/Kiritimati")
		end := time.Date(want, 1, 1, 0, 0, 0, 0, template.Zone())
		number, err := template.Compose(firn.Parts{Time: end.Add(-1)})
		if err != nil || !strings.Contains(number, "991231235959") || !template.End().Equal(end) {
			t.Errorf("%s ends at %v, with %q (%v)", text, template.End(), number, err)
		}
		for _, at := range []time.Time{end, time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC)} {
			if number, err := template.Compose(firn.Parts{Time: at}); !errors.Is(err, firn.ErrOutOfRange) {
				t.Errorf("%s at %v: %q, %v", text, at, number, err)
			}
		}
	}
}

func FuzzParseTemplate(f *testing.F) {
	for _, text := range goodTemplates {
		f.Add(text)
	}
	for text := range badTemplates {
		f.Add(text[:min(len(text), 300)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		template, err := ParseTemplate(text, "Europe/Warsaw")
		if err != nil {
			if !errors.Is(err, ErrInvalidTemplate) {
				t.Fatal(err)
			}
			return
		}
		again := mustTemplate(t, template.String(), "Europe/Warsaw")
		if again.String() != template.String() || again.blank != template.blank || again.time != template.time {
			t.Fatalf("%q became %q, and then %q", text, template, again)
		}
		checkRoundTrips(t, template, 1, 5)
	})
}
