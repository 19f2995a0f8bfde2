package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/tools"
)

func TestPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107 2002:cb00:7107::1",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
			192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 240.0.0.1 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1
			::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b::a00:1%eth0 64:ff9b:1::1 2002:7f00:1::1 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if public(netip.MustParseAddr(address)) != want {
				t.Errorf("public(%s) is not %t", address, want)
			}
		}
	}
}

// fake returns the tool on a dialer that resolves names from a table, asks the
// real Control, and then connects to handler whatever the address.
func fake(t *testing.T, opts Options, limit time.Duration, handler http.HandlerFunc) tools.Tool {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	hosts := strings.NewReplacer("public.test", "203.0.113.7", "inside.test", "10.0.0.7")
	transport := newTransport(opts, func(d *net.Dialer, ctx context.Context, network, address string) (net.Conn, error) {
		if d.Control != nil {
			if err := d.Control(network, hosts.Replace(address), nil); err != nil {
				return nil, err
			}
		}
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	})
	transport.Proxy = nil
	return newTool(transport, limit)
}

func fetch(t *testing.T, tool tools.Tool, url string) (string, error) {
	args, _ := json.Marshal(arguments{url})
	out, err := tool.Call(t.Context(), tools.Invocation{Args: args})
	if out.IsError {
		t.Errorf("%s gave an error result", url)
	}
	return out.Text, err
}

func redirects(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/circle" {
		http.Redirect(w, r, "/circle", http.StatusFound)
	} else if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
	} else {
		_, _ = io.WriteString(w, r.Host+r.Referer()+r.URL.RawQuery)
	}
}

func TestPrivateAddressesAreRefusedAtDialTime(t *testing.T) {
	strict, open := fake(t, Options{}, timeout, redirects), fake(t, Options{AllowPrivate: true}, timeout, redirects)
	for _, url := range []string{"http://inside.test/", "http://[::1]/", "http://public.test/?to=http://inside.test/"} {
		if _, err := fetch(t, strict, url); !errors.Is(err, errPrivate) || !strings.Contains(err.Error(), "http.allow_private") {
			t.Errorf("%s: %v", url, err)
		}
	}
	if got, err := fetch(t, strict, " HTTP://public.test/?q=a b"); got != "HTTP/1.1 200 OK\n\npublic.testq=a%20b" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := fetch(t, open, "http://public.test/?to=http://inside.test/"); got != "HTTP/1.1 200 OK\nRedirected to http://inside.test/\n\ninside.test" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAProxyIsUsedOnlyWhenPrivateAddressesAreAllowed(t *testing.T) {
	if newTransport(Options{}, nil).Proxy != nil || newTransport(Options{AllowPrivate: true}, nil).Proxy == nil {
		t.Error("a proxy would get round the address rule, or is never used")
	}
	if spec := New(Options{}).Spec(); !spec.Approval || !spec.ReadOnly {
		t.Errorf("spec: %+v", spec)
	}
}

func TestBadURLs(t *testing.T) {
	tool := fake(t, Options{}, timeout, redirects)
	for url, want := range map[string]string{
		"": "whole URL", "public.test/a": "whole URL", "file:///a.txt": "only http and https", "http://:80/": "whole URL",
		"http://a b/": "invalid", "http://public.test/?to=ftp://public.test/": `redirects to "ftp:`, "http://public.test/circle": "more than 10",
	} {
		if _, err := fetch(t, tool, url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", url, err, want)
		}
	}
}

func TestBodies(t *testing.T) {
	padding := strings.Repeat(" ", 2000)
	for _, c := range []struct{ header, body, want string }{
		{"Content-Type: text/plain; charset=ISO-8859-1", "caf\xe9", "café"},
		{"Content-Type: text/plain; charset=shift_jis", "\x93\xfa\x96\x7b", "日本"},
		{"Content-Type: text/plain; charset=nonsense", "café", "café"},
		{"Content-Type: text/plain; charset=utf-8", "caf\xe9", "caf\ufffd"},
		{"Content-Type: text/plain", "é caf\xe9", "é caf\ufffd"},
		{"Content-Type: text/html", "<meta charset=windows-1251>\xe4\xe0", "<meta charset=windows-1251>да"},
		{"Content-Type: application/json", padding + `"é"`, padding + `"é"`},
		{"Content-Type: text/csv", "\ufeffé", "é"},
		{"Content-Type: text/csv", "\xff\xfe\xe9\x00", "é"},
		{"Content-Type: image/png", "\x89PNG\r\n\x1a\n", "[The body is binary and is not shown: 8 bytes of image/png.]"},
		{"Content-Encoding: deflate", "x\x9c\x01\x00", "[The body is binary and is not shown: 4 bytes of an unknown type.]"},
		{"Content-Length: 9", "half", "half\n[The body broke off after 4 bytes: unexpected EOF.]"},
	} {
		got, err := fetch(t, fake(t, Options{}, timeout, func(w http.ResponseWriter, _ *http.Request) {
			name, value, _ := strings.Cut(c.header, ": ")
			w.Header().Set(name, value)
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, c.body)
		}), "http://public.test/")
		if err != nil || got != "HTTP/1.1 503 Service Unavailable\n\n"+c.want {
			t.Errorf("%s, %q: got %q, %v", c.header, c.body, got, err)
		}
	}
}

func TestAnEndlessCompressedBodyIsCut(t *testing.T) {
	got, err := fetch(t, fake(t, Options{}, timeout, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for chunk := bytes.Repeat([]byte("日"), 1<<16); ; {
			if _, err := z.Write(chunk); err != nil {
				return
			}
		}
	}), "http://public.test/")
	if err != nil || len(got) > maxBody+200 || !strings.HasSuffix(got, "日\ufffd\n[The body is longer: only its first 5 MiB were read.]") {
		t.Errorf("got %d bytes that end in %q, %v", len(got), text.Tail(got, 80), err)
	}
}

func TestTimeout(t *testing.T) {
	tool := fake(t, Options{}, 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if _, err := fetch(t, tool, "http://public.test/"); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v", err)
	}
}
