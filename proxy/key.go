package proxy

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/wholefile"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

const keyVariable = "AGENTFSM_PROXY_KEY"

// defaultKey returns the key in the environment, or else the one in a file, which it makes
// if need be. That lies beside the state folder, so that a copy of the journals lacks it.
func defaultKey() (string, error) {
	environ.MarkKey(keyVariable)
	if key := strings.TrimSpace(os.Getenv(keyVariable)); key != "" {
		return key, nil
	}
	folder, err := journalfile.StateFolder()
	if err != nil {
		return "", err
	}
	path := folder + "-proxy.key"
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// No key is replaced, so proxies that start together all end up with the same one.
		if err := wholefile.Create(path, []byte(rand.Text()+"\n"), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		data, err = os.ReadFile(path)
	}
	key := strings.TrimSpace(string(data))
	if err == nil && key == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return key, err
}
