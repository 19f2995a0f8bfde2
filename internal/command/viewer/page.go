package viewer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/config"
)

//go:embed web/*.js web/*.css web/*.html
var web embed.FS

// asset undoes a checkout's CRLF, as a browser does before it checks a hash.
func asset(name string) string {
	data, err := web.ReadFile("web/" + name)
	if err != nil {
		panic(err) // the names are ours, and every test of the page reads them
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

var importLine = regexp.MustCompile(`(?m)^import \{[^}]*\} from "\./([a-z]+\.js)";\n`)

// link joins a module and those that it imports into one, since a page that is a
// single file can import nothing. So no two modules may share a top-level name.
func link(name string, linked map[string]bool) string {
	if linked[name] {
		return ""
	}
	linked[name] = true
	source, imported := asset(name), ""
	for _, match := range importLine.FindAllStringSubmatch(source, -1) {
		imported += link(match[1], linked)
	}
	return imported + importLine.ReplaceAllString(source, "")
}

var (
	script = sync.OnceValue(func() string { return link("main.js", map[string]bool{}) })
	style  = sync.OnceValue(func() string { return asset("page.css") + asset("list.css") + asset("run.css") + asset("policy.css") })
)

// contentPolicy admits the page's one script and one style sheet. Only the served
// page may connect, and only to its own server.
func contentPolicy(served bool) string {
	hash := func(s string) string {
		sum := sha256.Sum256([]byte(s))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'", hash(script()), hash(style()))
	if served {
		policy += "; connect-src 'self'"
	}
	return policy
}

// boot is what a page starts from.
type boot struct {
	Served bool `json:"served"`
	// Growing says that the page follows a folder, in which more runs may appear.
	Growing bool                          `json:"growing"`
	First   update                        `json:"first"`
	Set     json.RawMessage               `json:"set"`
	Schemas map[string]*jsonschema.Schema `json:"schemas"`
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// policySchemas are the policy's part of the config's schema, by language.
func policySchemas() map[string]*jsonschema.Schema {
	schemas := map[string]*jsonschema.Schema{}
	for _, language := range config.Languages {
		whole, part := config.Schema(language), &jsonschema.Schema{Properties: jsonschema.NewProperties()}
		for field := range reflect.TypeFor[guards.Policy]().Fields() {
			// A workflow and rules are programs, for which a config file is the better editor.
			if key := field.Tag.Get("json"); key != "" && key != "workflow" && key != "rules" {
				part.Properties.Set(key, whole.Properties.Value(key))
			}
		}
		schemas[language] = part
	}
	return schemas
}

// WriteFile writes the list and every run as one page that needs nothing else.
func (v *Viewer) WriteFile(ctx context.Context, w io.Writer) error {
	o, err := v.overview(ctx, trial{policy: v.policy}, 0)
	if err != nil {
		return err
	}
	return v.writePage(ctx, w, update{Overview: o}, false)
}

func (v *Viewer) writePage(ctx context.Context, to io.Writer, first update, served bool) error {
	w := bufio.NewWriter(to) // w keeps its first error for Flush
	fmt.Fprint(w, strings.NewReplacer("{{policy}}", contentPolicy(served), "<!--style-->", "<style>"+style()+"</style>").Replace(asset("page.html")))
	if err := writeData(w, "boot", boot{served, served && slices.ContainsFunc(v.paths, isFolder), first, settings.JSON(v.policy, false), policySchemas()}); err != nil {
		return err
	}
	for i := 0; !served && i < len(v.runs); i++ {
		t, err := narrate(v.runs[i].Run, v.policy)
		if err := cmp.Or(err, ctx.Err(), writeData(w, fmt.Sprint("run-", i), t)); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "<script type=\"module\">%s</script>\n", script())
	return w.Flush()
}

// writeData relies on encoding/json to escape every "<", so that no text can end the element.
func writeData[T boot | *timeline](w io.Writer, id string, data T) error {
	fmt.Fprintf(w, `<script type="application/json" id="%s">`, id)
	err := json.NewEncoder(w).Encode(data)
	fmt.Fprint(w, "</script>\n")
	return err
}
