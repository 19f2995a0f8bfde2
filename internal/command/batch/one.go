package batch

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/replay"
)

// One reads a single run: the only one in a file or, given FILE#N, the one of that index.
func One(name string, stdin io.Reader) (replay.Run, error) {
	path, index, chosen := cutIndex(name)
	var found *replay.Run
	var elsewhere error // a fault that may be why the run is not found
	for run, err := range (&Batch{Stdin: stdin}).runs(path, nil) {
		switch {
		case err != nil && (!chosen || run.Index == index):
			return replay.Run{}, err
		case err != nil:
			elsewhere = err
		case chosen && run.Index == index:
			return run, nil
		case !chosen && found != nil:
			return replay.Run{}, fmt.Errorf("%s holds several runs: name one by its index, as in %[1]s#0", text.Line(path))
		case !chosen:
			found = &run
		}
	}
	if found == nil {
		return replay.Run{}, cmp.Or(elsewhere, fmt.Errorf("%s has no run %d", text.Line(path), index))
	}
	return *found, nil
}

// cutIndex leaves alone the name of a file that exists.
func cutIndex(name string) (path string, index int, found bool) {
	at := strings.LastIndexByte(name, '#')
	index, err := strconv.Atoi(name[at+1:])
	if _, missing := os.Lstat(name); at < 0 || err != nil || missing == nil {
		return name, 0, false
	}
	return name[:at], index, true
}
