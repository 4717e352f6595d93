package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
)

var durationBounds = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10}

// metrics count this replica's requests.
type metrics struct {
	mu       sync.Mutex
	inFlight int
	routes   map[string]*routeCounts
	// gauges are read from the database at each scrape. Parts add them before the server starts.
	gauges []gauge
}

type routeCounts struct {
	statuses map[int]int
	within   [len(durationBounds)]int
	count    int
	seconds  float64
}

// gauge has a number for each value of its label. Without a label, that is "".
type gauge struct {
	name, help, label string
	read              func(context.Context) (map[string]int, error)
}

func (m *metrics) begin(route string, answer *recorder) (end func()) {
	began := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight++
	return func() {
		seconds := time.Since(began).Seconds()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.inFlight--; m.routes == nil {
			m.routes = map[string]*routeCounts{}
		}
		if m.routes[route] == nil {
			m.routes[route] = &routeCounts{statuses: map[int]int{}}
		}
		counts := m.routes[route]
		counts.statuses[answer.status]++
		counts.count, counts.seconds = counts.count+1, counts.seconds+seconds
		for i, bound := range durationBounds {
			if seconds <= bound {
				counts.within[i]++
			}
		}
	}
}

func family(out io.Writer, name, kind, help string) {
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

// text is Prometheus's exposition format. No label holds a user's text.
func (m *metrics) text(ctx context.Context) ([]byte, error) {
	var out bytes.Buffer
	m.writeRequests(&out)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	family(&out, "go_goroutines", "gauge", "Goroutines that exist.")
	fmt.Fprintln(&out, "go_goroutines", runtime.NumGoroutine())
	family(&out, "go_memstats_heap_alloc_bytes", "gauge", "Bytes of the heap in use.")
	fmt.Fprintln(&out, "go_memstats_heap_alloc_bytes", memory.HeapAlloc)
	var failure error
	for _, g := range m.gauges {
		values, err := g.read(ctx)
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		family(&out, g.name, "gauge", g.help)
		for _, label := range slices.Sorted(maps.Keys(values)) {
			if g.label == "" {
				fmt.Fprintln(&out, g.name, values[label])
			} else {
				fmt.Fprintf(&out, "%s{%s=%q} %d\n", g.name, g.label, label, values[label])
			}
		}
	}
	family(&out, "corbel_database_up", "gauge", "Whether the database gave every gauge.")
	fmt.Fprintln(&out, "corbel_database_up", map[bool]int{true: 1}[failure == nil])
	return out.Bytes(), failure
}

func (m *metrics) writeRequests(out io.Writer) {
	const requests, duration = "corbel_http_requests_total", "corbel_http_request_duration_seconds"
	m.mu.Lock()
	defer m.mu.Unlock()
	names := slices.Sorted(maps.Keys(m.routes))
	family(out, "corbel_http_requests_in_flight", "gauge", "Requests being served.")
	fmt.Fprintln(out, "corbel_http_requests_in_flight", m.inFlight)
	family(out, requests, "counter", "Requests, by route and status.")
	for _, name := range names {
		for _, status := range slices.Sorted(maps.Keys(m.routes[name].statuses)) {
			fmt.Fprintf(out, "%s{route=%q,status=\"%d\"} %d\n", requests, name, status, m.routes[name].statuses[status])
		}
	}
	family(out, duration, "histogram", "How long requests took, by route.")
	for _, name := range names {
		counts := m.routes[name]
		for i, bound := range durationBounds {
			fmt.Fprintf(out, "%s_bucket{route=%q,le=\"%g\"} %d\n", duration, name, bound, counts.within[i])
		}
		fmt.Fprintf(out, "%[1]s_bucket{route=%[2]q,le=\"+Inf\"} %[3]d\n%[1]s_sum{route=%[2]q} %[4]g\n%[1]s_count{route=%[2]q} %[3]d\n", duration, name, counts.count, counts.seconds)
	}
}
