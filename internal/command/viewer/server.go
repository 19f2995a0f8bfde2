package viewer

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/loopback"
)

// LoopbackAddress turns PORT, :PORT or HOST:PORT into an address to listen on.
// It refuses any host but a loopback one, and looks up no name.
func LoopbackAddress(addr string) (string, error) {
	listen, local, err := loopback.Address(addr)
	if err != nil {
		return "", err
	}
	if !local {
		host, _, _ := net.SplitHostPort(listen)
		return "", fmt.Errorf("%q is not a loopback address, and anyone who reaches the viewer can read the runs", host)
	}
	return listen, nil
}

// Handler serves the page, and the runs as they are now.
func (v *Viewer) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", v.servePage)
	mux.HandleFunc("GET /api/runs", v.serveUpdate)
	return localOnly(mux)
}

// Private serves h below a path that nobody can guess, and returns that path.
// Every user of this computer can reach a loopback port, so the port alone must
// open nothing. A cookie would not do: browsers send it to every port of a host.
func Private(h http.Handler) (private http.Handler, path string) {
	prefix := "/" + rand.Text()
	below := http.StripPrefix(prefix, h)
	path = prefix + "/"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.URL.Path[:min(len(r.URL.Path), len(path))]
		if subtle.ConstantTimeCompare([]byte(given), []byte(path)) != 1 {
			http.Error(w, "open the whole URL that agentfsm view printed", http.StatusForbidden)
			return
		}
		below.ServeHTTP(w, r)
	}), path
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
		if !loopback.IsHost(r.Host) || foreign && r.Header.Get("Sec-Fetch-Dest") != "document" {
			http.Error(w, "the viewer only answers its own page, at a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (v *Viewer) servePage(w http.ResponseWriter, r *http.Request) {
	first, err := v.update(r.Context(), question{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = v.writePage(r.Context(), w, first, true) // it fails only if the browser has gone
}

func (v *Viewer) serveUpdate(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	q := question{changes: query.Get("policy"), run: query.Get("run")}
	// A page that names no revision has nothing yet.
	q.listedAt, _ = strconv.ParseInt(query.Get("listed"), 10, 64)
	q.openedAt, _ = strconv.ParseInt(query.Get("opened"), 10, 64)
	u, err := v.update(r.Context(), q)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(u) // it fails only if the page has gone
}
