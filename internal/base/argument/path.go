package argument

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Folder is what a driver saw of the disk for the calls of a tool. The zero Folder
// knows nothing. Its paths have forward slashes.
type Folder struct {
	// Roots are the absolute spellings of the folder in which relative paths start.
	Roots []string `json:"roots,omitempty"`
	// Links says, of each path in the arguments that goes through a symbolic link,
	// where it may end.
	Links map[string][]string `json:"links,omitempty"`
}

// pathName matches the names that tools give to arguments which hold a path.
var pathName = regexp.MustCompile(`(?i)path|file|dir|folder|cwd`)

func (v value) isPath() bool { return v.text != "" && !v.number && pathName.MatchString(v.name) }

// mayBePath also finds a path under another name, if ".." changes what it means.
func (v value) mayBePath() bool {
	return v.isPath() || strings.Contains("/"+v.text+"/", "/../") && !strings.ContainsAny(v.text, " \t\n:")
}

// Paths returns the values that may be paths.
func (a Args) Paths() (paths []string) {
	for _, v := range a.values {
		if v.mayBePath() {
			paths = append(paths, v.text)
		}
	}
	return paths
}

// cleaned returns each clean path that a tool may take name for.
func cleaned(name string) []string {
	meanings := []string{path.Clean(strings.ReplaceAll(name, `\`, "/"))}
	if strings.Contains(name, `\`) && strings.Contains(name, "..") {
		// Where a backslash is part of a name, ".." leads somewhere else.
		meanings = append(meanings, path.Clean(name))
	}
	return meanings
}

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Index(name, ":/") == 1
}

// spellings returns a clean path from the root, if it is known to be inside, and in
// each absolute form that is known.
func (f Folder) spellings(name string) (relative string, absolute []string) {
	if !isAbsolute(name) && len(f.Roots) == 0 {
		return name, nil
	}
	if !isAbsolute(name) {
		name = path.Join(f.Roots[0], name)
	}
	for _, root := range f.Roots {
		if rest, inside := strings.CutPrefix(name+"/", strings.TrimSuffix(root, "/")+"/"); inside {
			relative = path.Clean(rest)
		}
	}
	if relative == "" {
		return "", []string{name}
	}
	for _, root := range f.Roots {
		absolute = append(absolute, path.Join(root, relative))
	}
	return relative, absolute
}

// readings returns each spelling of each place to which a path may lead, as a file and
// as a folder.
func (f Folder) readings(name string) (readings []string) {
	for _, place := range slices.Concat(cleaned(name), f.Links[name]) {
		relative, forms := f.spellings(place)
		if len(forms) == 0 {
			forms = []string{"…/" + place} // It has some folder above it, which "/private/" must meet.
		}
		if relative != "" {
			forms = append(forms, relative)
		}
		for _, form := range slices.Concat(forms, []string{place}, tails(place)) {
			readings = append(readings, form, form+"/")
		}
	}
	return readings
}

// maxTails bounds the work on a path that has very many parts.
const maxTails = 256

// tails returns each tail of a path that is absolute, or that starts by leaving the
// folder, since it may lead back into the folder at any of its parts.
func tails(name string) (all []string) {
	outside := isAbsolute(name) || strings.HasPrefix(name, "../")
	for outside && len(all) < maxTails {
		_, tail, found := strings.Cut(name, "/")
		if !found {
			break
		}
		all = append(all, tail)
		name = tail
	}
	return all
}

// coversPath reports whether the pattern is the whole of each place to which a path
// may lead. Only a pattern that is absolute meets the folders above the root, or
// ".*/docs/.*" would allow all of a project that lies in such a folder.
func (p Pattern) coversPath(name string, f Folder) bool {
	prefix, _ := p.part.LiteralPrefix()
	wantsAbsolute := isAbsolute(prefix) || isAbsolute(strings.TrimPrefix(p.part.String(), "^"))
	covers := func(place string) bool {
		relative, absolute := f.spellings(place)
		if relative != "" && p.whole.MatchString(relative) {
			return true
		}
		mayBeAbsolute := wantsAbsolute || isAbsolute(cleaned(name)[0])
		return mayBeAbsolute && slices.ContainsFunc(absolute, p.whole.MatchString)
	}
	for _, place := range cleaned(name) {
		if !p.whole.MatchString(place) && !covers(place) {
			return false
		}
	}
	return !slices.ContainsFunc(f.Links[name], func(place string) bool { return !covers(place) })
}
