package viewer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
)

// LoopbackAddress turns PORT, :PORT or HOST:PORT into an address to listen on.
// It refuses any host but a loopback one, and looks up no name.
func LoopbackAddress(addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host, port = "", addr
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("want a port from 0 to 65535, or HOST:PORT, found %q", addr)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return "", fmt.Errorf("%q is not a loopback address, and anyone who reaches the viewer can read the runs", host)
	}
	return net.JoinHostPort(host, port), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// isLocalHost judges a Host header. Another site's page can reach loopback through
// a name of its own, but cannot send ours. Any port will do, for tunnels.
func isLocalHost(header string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(header, "["), "]")
	}
	return isLoopback(host)
}

// Handler serves the page, and the runs under the policy that a request names.
// It makes the page beforehand.
func (v *Viewer) Handler(ctx context.Context) (http.Handler, error) {
	var page bytes.Buffer
	if err := v.writePage(ctx, &page, true); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page.Bytes()) // it fails only if the browser has gone
	})
	mux.HandleFunc("GET /api/runs", v.serveOverview)
	mux.HandleFunc("GET /api/runs/{run}", v.serveTimeline)
	return localOnly(mux), nil
}

func localOnly(next http.Handler) http.Handler {
	policy := contentPolicy(true) + "; frame-ancestors 'none'"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		// Another site may link to the page, and do nothing else.
		foreign := !slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
		if !isLocalHost(r.Host) || foreign && r.Header.Get("Sec-Fetch-Dest") != "document" {
			http.Error(w, "the viewer only answers its own page, at a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (v *Viewer) serveOverview(w http.ResponseWriter, r *http.Request) {
	p, repairs, err := v.changedPolicy(r)
	var o overview
	if err == nil {
		o, err = v.overview(r.Context(), p)
	}
	o.Repairs = repairs
	respond(w, o, err)
}

func (v *Viewer) serveTimeline(w http.ResponseWriter, r *http.Request) {
	run, err := strconv.Atoi(r.PathValue("run"))
	if err != nil || run < 0 || run >= len(v.Runs) {
		http.NotFound(w, r)
		return
	}
	p, _, err := v.changedPolicy(r)
	var t timeline
	if err == nil {
		t, err = v.timeline(run, p)
	}
	respond(w, t, err)
}

// changedPolicy reads the request's changes as a config file would be read, onto
// a copy of the viewer's policy.
func (v *Viewer) changedPolicy(r *http.Request) (p guards.Policy, repairs []string, err error) {
	settings.Overlay(&p, v.Policy)
	doc, err := settings.Parse([]byte(cmp.Or(r.URL.Query().Get("policy"), "{}")))
	if err != nil {
		return p, nil, err
	}
	problems, err := settings.Decode(doc, &p, config.Defaults().Policy)
	if problem, ok := errors.AsType[settings.Problem](err); ok {
		problem.Line = 0 // a form has no lines
		return p, nil, problem
	}
	for _, problem := range problems {
		problem.Line = 0
		repairs = append(repairs, problem.Error())
	}
	_, warnings, unresolved := guards.Resolve(p)
	for _, w := range warnings {
		repairs = append(repairs, w.String())
	}
	return p, repairs, cmp.Or(err, unresolved)
}

func respond[T overview | timeline](w http.ResponseWriter, data T, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(data) // it fails only if the page has gone
}
