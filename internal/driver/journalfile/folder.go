package journalfile

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// StateFolder returns where journals go by default, and makes it if need be.
func StateFolder() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	var err error
	switch {
	case filepath.IsAbs(base):
	case runtime.GOOS == "windows":
		base, err = os.UserCacheDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	folder := filepath.Join(base, "agentfsm")
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("there is no folder for journals: %w", err)
	}
	return folder, nil
}

// SyncFolder makes a new file's name durable, on the systems that can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
