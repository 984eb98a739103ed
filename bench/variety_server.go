package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/client"
	"github.com/firn-id/firn/internal/testenv"
	"github.com/firn-id/firn/internal/testenv/redisenv"
	"github.com/firn-id/firn/internal/testenv/serveenv"
)

const (
	manyConnections = 1000
	manyNamespaces  = 50
	// largeCallers is how many large batches fit in the server's memory for them, with room to spare.
	largeCallers = 4

	varietyConfig = `namespaces:
  default:
  tagged: {layout: "` + taggedLayout + `", epoch: ` + taggedEpoch + `}
  orders: {template: "` + wideTemplate + `"}
`
)

var fixedFormats = []firn.Format{firn.Base32, firn.Base62, firn.Hex}

func (r *run) serverVariety() {
	args := []string{"--config", serveenv.WriteFile(r, varietyConfig), "--resp", serveenv.AnyPort, "--grpc", serveenv.AnyPort}
	cert := testenv.NewCert(r, r.TempDir())
	plain, secure := serveenv.Start(r, args...), serveenv.Start(r, append(args, "--tls-cert", cert.Cert, "--tls-key", cert.Key)...)
	authority, err := os.ReadFile(cert.CA)
	r.must(err)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost", MinVersion: tls.VersionTLS12}
	trust.RootCAs.AppendCertsFromPEM(authority)

	for _, p := range []struct {
		title, flag string
		callers     func(endpoint, request) func() caller
	}{{"Over HTTP", "http", r.httpCallers}, {"Over the Redis protocol", "resp", r.respCallers}, {"Over gRPC", "grpc", r.frameCallers}} {
		ask := func(name string, callers int, q request) *contender {
			connect := p.callers(endpoint{address: plain.Addr(p.flag)}, q)
			return &r.load(target{name: name, pid: plain.Pid(), ids: q.count, callers: callers, connect: connect}).contender
		}
		withTLS := func(count int) *contender {
			connect := p.callers(endpoint{secure.Addr(p.flag), trust}, request{count: count})
			return &r.load(target{name: "With TLS", pid: secure.Pid(), ids: count, connect: connect}).contender
		}
		orders := func(count int) request { return request{count: count, namespace: "orders", spelling: orderSpelling} }
		ones := []*contender{
			ask("One ID a request", callers, request{count: 1}),
			ask("With a tag", callers, request{count: 1, namespace: "tagged", tagged: true}),
			ask("An order number", callers, orders(1)),
			withTLS(1),
			ask("On 1,000 connections", manyConnections, request{count: 1}),
			ask("Batches of 10", callers, request{count: 10}),
		}
		batches := []*contender{
			ask("Batches of 1,000", callers, request{count: batchSize}),
			ask("Of order numbers", callers, orders(batchSize)),
			withTLS(batchSize),
			ask("Batches of 100,000, on 4 connections", largeCallers, request{count: largeBatch}),
		}
		if p.flag == "http" { // the others have no formats
			for _, format := range fixedFormats {
				batches = append(batches, ask("Batches of 1,000 in "+format.String(), callers, request{count: batchSize, spelling: spellingOf(format)}))
			}
		}
		r.compare(p.title, "Server CPU a value", ones, batches)
	}

	ids, secureIDs := r.dialClient(plain), open(r, client.Dial, []string{secure.Addr("http")}, client.Options{TLS: trust})
	numbers := open(r, client.DialOrders, []string{plain.Addr("http")}, client.Options{})
	group := func(name string, goroutines, count int) []*contender {
		load := func(name string, server *serveenv.Server, connect func() caller) *contender {
			return &r.load(target{name: name, pid: server.Pid(), ids: count, callers: goroutines, connect: connect}).contender
		}
		return []*contender{
			load(name, plain, clientCallers(r, ids, count, (*ledger).addIDs)),
			load("With TLS", secure, clientCallers(r, secureIDs, count, (*ledger).addIDs)),
			load("Order numbers", plain, clientCallers(r, numbers, count, (*ledger).addOrders)),
		}
	}
	r.compare("In the Go client", "Server CPU a value", group("`Next`, 64 goroutines", clientGoroutines, 1), group("`Fill` of 1,000", 1, batchSize))
}

// namespaceVariety sets a server of many namespaces against a server of one.
func (r *run) namespaceVariety() {
	type started struct {
		*serveenv.Server
		name       string
		namespaces []string
		took, cpu  time.Duration
	}
	var servers []*started
	for _, b := range []*backend{{name: "the file store", url: "file://" + r.TempDir()}, {name: "Redis", url: redisenv.Start(r, redisenv.Options{}).URL()}} {
		for _, n := range []int{1, manyNamespaces} {
			s, config := &started{name: fmt.Sprintf("%d on %s", n, b.name)}, "namespaces:\n"
			for i := range n { // on workers of their own, so that one ledger can check them all
				s.namespaces = append(s.namespaces, r.openNamespace(b).Namespace)
				config += fmt.Sprintf("  %s: {worker: %d-%d}\n", s.namespaces[i], i*defaultLanes, (i+1)*defaultLanes-1)
			}
			start := time.Now()
			s.Server = serveenv.Start(r, "--store", b.url, "--config", serveenv.WriteFile(r, config))
			s.took, servers = time.Since(start), append(servers, s)
		}
	}
	for _, s := range servers {
		s.cpu = r.cpuTime(s.Pid())
	}
	time.Sleep(renewEvery)
	var loads []*contender
	for _, s := range servers {
		r.row([]string{"Namespaces in a server", "Start-up", "Idle CPU a second", "Idle memory"},
			s.name, nanos(float64(s.took)), nanos(float64(r.cpuTime(s.Pid())-s.cpu)/renewEvery.Seconds()), fmt.Sprintf("%.1f MiB", s.PeakMiB()))
		n := 0
		loads = append(loads, &r.load(target{name: s.name, pid: s.Pid(), ids: 1, connect: func() caller {
			n++
			return r.httpCallers(endpoint{address: s.Addr("http")}, request{count: 1, namespace: s.namespaces[n%len(s.namespaces)]})()
		}}).contender)
	}
	r.compare("Namespaces, one ID a request", "Server CPU a value", loads[:2], loads[2:])
}
