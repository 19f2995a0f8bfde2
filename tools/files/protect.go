package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// credentials match the well-known places of secrets at any depth, in lower case.
var credentials = strings.Fields(`
	.env* *.env .dev.vars .git .git-credentials .netrc _netrc .authinfo .ssh .gnupg .password-store
	.aws .azure .kube kubeconfig *.kubeconfig .oci .s3cfg .boto .vault-token .htpasswd
	.npmrc .yarnrc.yml .pypirc .pgpass pgpass.conf .my.cnf .mylogin.cnf .dockercfg .databrickscfg
	.terraformrc credentials.tfrc.json *.tfstate *.tfstate.* .credentials.json application_default_credentials.json
	*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab id_rsa* id_dsa* id_ecdsa* id_ed25519*
	.docker/config.json .cargo/credentials* .gem/credentials .m2/settings*.xml .codex/auth.json .composer/auth.json
	.config/gcloud .config/gh .config/rclone .huggingface/token huggingface/token .streamlit/secrets.toml`)

// isCredential judges the last part of a path in lower case.
func isCredential(name string) bool {
	base := path.Base(name)
	if strings.HasPrefix(base, "id_") && strings.HasSuffix(base, ".pub") {
		return false
	}
	withFolder := path.Base(path.Dir(name)) + "/" + base
	return globs(credentials).match(withFolder, withFolder)
}

// folded spells a path as every file system would take it. Some ignore case, and
// Windows drops final dots and spaces.
func folded(name string) string {
	parts := strings.Split(strings.ToLower(name), "/")
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, ". ")
	}
	return strings.Join(parts, "/")
}

// globs is [Options.Allow] or [Options.Protect], validated.
type globs []string

// parseGlobs takes an absolute glob that lies in one of roots to start there.
func parseGlobs(key string, given []string, roots ...string) (globs, error) {
	var list globs
	for _, glob := range given {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%s: %q is not a valid glob", key, glob)
		}
		for _, root := range roots {
			if below, ok := strings.CutPrefix(glob, filepath.ToSlash(root)+"/"); ok {
				glob = "/" + below
				break
			}
		}
		list = append(list, strings.TrimSuffix(glob, "/"))
	}
	return list, nil
}

// match compares the globs without a slash with the last part of place, and the
// others with place and with name, which is place itself or lies below it.
func (g globs) match(place, name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(place))
		}
		glob = strings.TrimPrefix(path.Clean(glob), "/")
		return doublestar.MatchUnvalidated(glob, place) || doublestar.MatchUnvalidated(glob, name)
	})
}

// checkProtected refuses a path with a protected part that no glob allows.
func (f folder) checkProtected(name string) error {
	place := ""
	for part := range strings.SplitSeq(name, "/") {
		place = path.Join(place, part)
		if part == "." || part == ".." {
			continue
		}
		plain := folded(place)
		protected := f.protect.match(plain, plain) || isCredential(folded(filepath.Base(f.dir))+"/"+plain)
		if protected && !f.allow.match(place, name) {
			return fmt.Errorf("%q is protected (credentials, .git and files.protect are); go on without it, or ask the user to add it to the setting files.allow", part)
		}
	}
	return nil
}

var errFrozen = errors.New("it is protected from changes; reach the goal without changing it, or ask the user to add it to the setting files.allow")

// checkFrozen refuses to change a file of [Options.Frozen] that no glob allows.
// Files are compared by identity, so a link or another spelling is no way round.
func (f folder) checkFrozen(name string, info fs.FileInfo) error {
	frozen := slices.ContainsFunc(f.frozen, func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.dir, path)
		}
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	})
	if frozen && !f.allow.match(name, name) {
		return errFrozen
	}
	return nil
}
