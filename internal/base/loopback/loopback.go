// Package loopback decides what counts as this machine, for the servers that must
// not be reached from another. It looks up no name.
package loopback

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Address turns PORT, :PORT or HOST:PORT into an address to listen on, and reports
// whether that is a loopback one. Without a host it is.
func Address(addr string) (listen string, local bool, err error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host = ""
		port = addr
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", false, fmt.Errorf("want a port from 0 to 65535, or HOST:PORT, found %q", addr)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), isLoopback(host), nil
}

// IsHost judges a Host header. Another site's page can reach loopback through a
// name of its own, but cannot send ours. Any port will do, for tunnels.
func IsHost(header string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(header, "["), "]")
	}
	return isLoopback(host)
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
