package trial_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// cache stands before a Chat Completions server and keeps each reply in a folder,
// by its request. Arms then share the steps that they have in common, which saves
// time and keeps the server's own noise out of the comparison.
type cache struct{ baseURL, folder string }

// serve returns the base URL to use in place of the server's.
func (c cache) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, err := c.reply(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (c cache) reply(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	key, err := cacheKey(body)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(c.folder, key+".json")
	if kept, err := os.ReadFile(path); err == nil && json.Valid(kept) {
		return kept, nil
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, c.baseURL+r.URL.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, os.WriteFile(path, reply, 0o600)
}

// cacheKey is the same for requests that differ only in the order of their keys.
func cacheKey(body []byte) (string, error) {
	var request any
	if err := json.Unmarshal(body, &request); err != nil {
		return "", err
	}
	sorted, err := json.Marshal(request)
	return fmt.Sprintf("%x", sha256.Sum256(sorted)), err
}
