package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	maxNearNames     = 3
	maxComparedNames = 20_000
	// Names are near if at most this share of their bytes differ.
	maxNameDifference = 0.35
)

// withAdvice words err for the model. For a missing path it gives the nearest
// names, and no advice to create the file: a model that has misspelt a name
// would follow it.
func (c *call) withAdvice(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return cause(err)
	}
	if near := c.nearestNames(ctx); len(near) > 0 {
		return fmt.Errorf("%w; did you mean %s?", fs.ErrNotExist, strings.Join(near, " or "))
	}
	return fmt.Errorf("%w; use list_files to find it", fs.ErrNotExist)
}

// nearestNames returns, quoted, the paths that list_files would show and that
// are most like the missing one.
func (c *call) nearestNames(ctx context.Context) []string {
	missing, err := c.resolve(c.asked)
	if err != nil {
		return nil
	}
	differences := map[string]float64{} // of the names that are near
	compared := 0
	compare := func(name string, mode fs.FileMode) error {
		compared++
		if compared > maxComparedNames {
			return fs.SkipAll
		}
		ofNames := difference(stem(missing), stem(name))
		if name == missing || ofNames > maxNameDifference {
			return nil
		}
		total := ofNames + difference(missing, name)
		if mode.IsDir() {
			name += "/"
		}
		differences[strconv.Quote(name)] = total
		return nil
	}
	// The file's own folder goes first, in case the whole tree is too large. A
	// walk that fails only gives fewer names.
	_, _ = c.walk(ctx, path.Dir(missing), compare)
	_, _ = c.walk(ctx, ".", compare)

	names := slices.SortedFunc(maps.Keys(differences), func(a, b string) int {
		return cmp.Or(cmp.Compare(differences[a], differences[b]), cmp.Compare(a, b))
	})
	return names[:min(len(names), maxNearNames)]
}

// stem returns the last part of a path without its extension, unless that is
// all of it, as in ".gitignore".
func stem(name string) string {
	base := path.Base(name)
	return cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
}

// difference is 0 for names that read alike, and 1 for those with nothing in common.
func difference(a, b string) float64 {
	const longest = 200
	a, b = plain(text.Tail(a, longest)), plain(text.Tail(b, longest))
	return float64(text.Distance(a, b)) / float64(max(len(a)+len(b), 1))
}
