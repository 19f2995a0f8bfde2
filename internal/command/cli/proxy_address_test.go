package cli

import "testing"

func TestProxyAddress(t *testing.T) {
	const token = "0123456789abcdef"
	for _, c := range []struct {
		addr        string
		remote      bool
		token, want string
	}{
		{"0", false, "", "127.0.0.1:0"},
		{":8787", false, "", "127.0.0.1:8787"},
		{"[::1]:1", false, token, "[::1]:1"},
		{"0.0.0.0:1", false, "", ""},
		{"0.0.0.0:1", true, "", ""},
		{"0.0.0.0:1", false, token, ""},
		{"0.0.0.0:1", true, "short", ""},
		{"0.0.0.0:1", true, token + "/", ""},
		{"0.0.0.0:1", true, token, "0.0.0.0:1"},
		{"http", false, "", ""},
	} {
		if got, err := proxyAddress(c.addr, c.remote, c.token); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
