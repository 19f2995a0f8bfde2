package hook

import (
	"fmt"
	"os"
	"slices"
)

// maxRecent bounds the files that each step looks at.
const maxRecent = 256

// recent holds the files that the model has seen lately, for as long as they change
// only while its own calls run. Such a change is a formatter's or its own command's.
type recent struct {
	// Busy is set from the start of a call that may change a file to the end of its step.
	Busy  bool         `json:"busy"`
	Files []recentFile `json:"files"`
}

type recentFile struct {
	Path string `json:"path"`
	// Stamp is the file's size and time when it was seen, or when a later step ended.
	Stamp string `json:"stamp"`
}

func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

func (r *recent) add(path string) {
	r.Files = slices.DeleteFunc(r.Files, func(f recentFile) bool { return f.Path == path })
	r.Files = append(r.Files[max(len(r.Files)+1-maxRecent, 0):], recentFile{path, stampOf(path)})
}

func (r *recent) has(path string) bool {
	return slices.ContainsFunc(r.Files, func(f recentFile) bool { return f.Path == path })
}

// look drops the files that have changed since the last step, unless a step is under way.
func (r *recent) look() {
	if !r.Busy {
		r.Files = slices.DeleteFunc(r.Files, func(f recentFile) bool { return f.Stamp != stampOf(f.Path) })
	}
}

// rest ends a step, whose changes are the agent's own.
func (r *recent) rest() {
	if !r.Busy {
		return
	}
	r.Busy = false
	for i, f := range r.Files {
		r.Files[i].Stamp = stampOf(f.Path)
	}
}

// interrupt ends a step whose end we have missed, so that its changes may be the user's.
func (r *recent) interrupt() { r.Busy = false }
