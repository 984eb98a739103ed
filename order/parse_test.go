package order

import (
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
)

func randomParts(template *Template, rng *rand.Rand, at time.Time) firn.Parts {
	first, count := template.sequencesAt(at.Unix())
	parts := firn.Parts{Time: at.Truncate(template.Tick()), Sequence: first + rng.Int64N(count), Fields: firn.Values{}}
	for _, f := range template.Fields() {
		if value := rng.Int64N(f.Max() + 1); f.isExtra() {
			parts.Fields[f.Name] = value
		} else if f.Kind == firn.WorkerField {
			parts.Worker = value
		}
	}
	return parts
}

// roundTrip returns the number for parts, which must parse back to them.
func roundTrip(t *testing.T, template *Template, parts firn.Parts) string {
	t.Helper()
	number, err := template.Compose(parts)
	if err != nil || len(number) != template.Len() {
		t.Fatalf("%s, %+v: %q, %v", template, parts, number, err)
	}
	got, err := template.Parse(number)
	if err != nil || !got.Time.Equal(parts.Time) || got.Worker != parts.Worker || got.Sequence != parts.Sequence || !maps.Equal(got.Fields, parts.Fields) {
		t.Fatalf("%s in %s: %q parses to %+v (%v), want %+v", template, template.Zone(), number, got, err, parts)
	}
	return number
}

func checkRoundTrips(t *testing.T, template *Template, seed uint64, n int) (numbers []string) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	for range n {
		at := epoch.Add(time.Duration(rng.Int64N(int64(99 * 365 * 24 * time.Hour))))
		numbers = append(numbers, roundTrip(t, template, randomParts(template, rng, at)))
	}
	return numbers
}

func TestRoundTrips(t *testing.T) {
	for seed, text := range goodTemplates {
		for _, zone := range []string{"", "Asia/Kathmandu", "America/St_Johns"} {
			template := mustTemplate(t, text, zone)
			for _, number := range checkRoundTrips(t, template, uint64(seed), 500) {
				for _, typed := range []string{"\u3000" + strings.ToLower(number) + " \r\n", strings.ToUpper(number)} {
					parts, err := template.Parse(typed)
					if again, _ := template.Compose(parts); again != number {
						t.Fatalf("%q reads as %q (%v)", typed, again, err)
					}
				}
			}
		}
	}
}

func TestDamm(t *testing.T) {
	if got := damm(0, []byte("N5-72")); got != 4 {
		t.Errorf("572 has the check digit %d, want 4", got)
	}
}

func TestEverySlipIsCaught(t *testing.T) {
	for _, text := range []string{DefaultTemplate, "N7" + classic + "{check}"} {
		template := mustTemplate(t, text, "")
		for _, number := range checkRoundTrips(t, template, 2, 50) {
			for i := 1; i < len(number); i++ {
				slips := []string{number[:i-1] + number[i:i+1] + number[i-1:i] + number[i+1:]}
				for _, digit := range "0123456789" {
					slips = append(slips, number[:i]+string(digit)+number[i+1:])
				}
				for _, slip := range slips {
					_, err := template.Parse(slip)
					if slip != number && (err == nil || !strings.Contains(err.Error(), "mistyped") || errors.Is(err, ErrMistyped) != (slip[0] == 'N')) {
						t.Fatalf("%s for %s: %v", slip, number, err)
					}
				}
			}
		}
	}
}

func TestNumbersRefused(t *testing.T) {
	for _, c := range []struct{ template, number, want string }{
		{classic, " ", "empty"},
		{classic, "2.02501E+19", "spreadsheet"},
		{DefaultTemplate, "2,02501e+19", "spreadsheet"},
		{stamp + slot + "{check}", "202508010030001000000", "spreadsheet"},
		{classic, "202508010030000700420", "has 21 characters"},
		{classic, "20250801003000070042011", "has 23 characters"},
		{classic, strings.Repeat("2", 1<<20), "characters"},
		{classic, "2O25080100300007004201", `'O' at position 2 should be a digit`},
		{classic, "2\x1b25080100300007004201", `'\x1b' at position 2`},
		{"N" + stamp + slot, "M20250801003000070042", `should be 'N'`},
		{"77" + stamp + slot, "7820250801003000070042", "lacks digits"},
		{classic, "2025022900300007004201", "no such time as 2025-02-29"},
		{classic, "2025080124000007004201", "no such time"},
		{classic, "2016123123596007004201", "no such time"},
		{classic, "2025000100300007004201", "no such time"},
		{classic, "1025080100300007004201", "year is 1025"},
		{classic, "2026032902300007004201", "never existed in Europe/Warsaw"},
	} {
		_, err := mustTemplate(t, c.template, "Europe/Warsaw").Parse(c.number)
		if !errors.Is(err, ErrInvalidNumber) || !errors.Is(err, firn.ErrInvalidID) || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 500 {
			t.Errorf("%.40q: %.500v; want %q", c.number, err, c.want)
		}
	}
}

func TestComposeRefusesWhatDoesNotFit(t *testing.T) {
	template := mustTemplate(t, classic, "Europe/Warsaw")
	at, source := instant("2026-10-25T00:30:00Z"), firn.Values{"source": 1}
	for _, c := range []struct {
		parts firn.Parts
		want  error
	}{
		{firn.Parts{Time: at, Worker: 100, Fields: source}, firn.ErrOutOfRange},
		{firn.Parts{Time: at, Sequence: 5000, Fields: source}, firn.ErrOutOfRange},
		{firn.Parts{Time: at.Add(time.Hour), Sequence: 4999, Fields: source}, firn.ErrOutOfRange},
		{firn.Parts{Time: at, Fields: firn.Values{"source": 100}}, firn.ErrOutOfRange},
		{firn.Parts{Time: at}, firn.ErrWrongFields},
	} {
		if number, err := template.Compose(c.parts); !errors.Is(err, c.want) {
			t.Errorf("%+v: %q, %v", c.parts, number, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	var templates []*Template
	for i, text := range goodTemplates {
		template := mustTemplate(f, text, "Australia/Lord_Howe")
		templates = append(templates, template)
		number, err := template.Compose(randomParts(template, rand.New(rand.NewPCG(3, 0)), instant("2026-04-04T15:00:00Z")))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), number)
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		template := templates[int(i)%len(templates)]
		parts, err := template.Parse(text)
		if err != nil {
			if !errors.Is(err, ErrInvalidNumber) {
				t.Fatal(err)
			}
			return
		}
		if number := roundTrip(t, template, parts); !strings.EqualFold(number, strings.TrimSpace(text)) {
			t.Fatalf("%q reads as %q", text, number)
		}
	})
}
