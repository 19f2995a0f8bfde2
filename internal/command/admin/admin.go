// Package admin serves a proxy's health and its metrics, for Prometheus. No label holds
// anything that a client, model or tool has said.
package admin

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentfsm/agentfsm/fsm"
)

// Admin is the handler of /healthz and /metrics. It is safe for concurrent use.
type Admin struct {
	http.Handler
	requests, tokens, verdicts *prometheus.CounterVec
	added                      prometheus.Histogram
}

// New returns a handler that is healthy for as long as check returns no error.
func New(check func(context.Context) error) *Admin {
	registry := prometheus.NewRegistry()
	ours := prometheus.WrapRegistererWithPrefix("agentfsm_", registry)
	ours.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(ours)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		http.Error(w, "ok", http.StatusOK)
	})
	return &Admin{
		Handler:  mux,
		requests: counter("requests_total", "Requests that were answered, by their HTTP status.", "code"),
		tokens:   counter("tokens_total", "Tokens that the upstream reported. Input includes the cached ones.", "type"),
		verdicts: counter("verdicts_total", "Verdicts of the guards. An ignored one was only reported.", "guard", "rule", "action", "ignored"),
		added: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "added_seconds", Help: "The time that the proxy added to a request.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
	}
}

// CountRequests returns a handler that counts what next answers.
func (a *Admin) CountRequests(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(a.requests, next)
}

// CountAdded counts the time that the proxy has added to a request.
func (a *Admin) CountAdded(added time.Duration) { a.added.Observe(added.Seconds()) }

// CountRecord counts the tokens and verdicts of a new record.
func (a *Admin) CountRecord(rec *fsm.Record) {
	if rec.Reply != nil {
		u := rec.Reply.Usage
		for kind, tokens := range map[string]int{"input": u.Input, "output": u.Output, "cache_read": u.CacheRead, "cache_write": u.CacheWrite} {
			// A counter panics if it is lowered, and the number is the upstream's.
			a.tokens.WithLabelValues(kind).Add(float64(max(tokens, 0)))
		}
	}
	for _, v := range rec.Verdicts {
		a.verdicts.WithLabelValues(v.Guard, v.Rule, string(v.Action), strconv.FormatBool(v.Ignored)).Inc()
	}
}
