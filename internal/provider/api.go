package provider

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/gemini"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/ollama"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
)

// API is what sets one adapter apart from another.
type API struct {
	codec   wire.Codec
	baseURL string
	path    string
	// streamPath is the path of a request for a stream, if that is another. Both may hold {model}.
	streamPath string
	// keyEnvs are the variables that may hold the key, of which the first that is set counts.
	keyEnvs []string
	// vendor is the host that issues those keys, and urlEnv the variable that may name another.
	vendor, urlEnv string
	keyHeader      string
	keyPrefix      string
	headers        map[string]string
	urlHint        string
	// local returns the server of an API that has no vendor, and so needs no key.
	local func() string
	// mayAlwaysThink is set if the codec asks for a low effort where a model refuses none.
	mayAlwaysThink bool
}

const openAIURLHint = "check the base URL: for this API it usually ends in /v1, as in http://localhost:11434/v1"

// The APIs.
var (
	Chat = API{
		codec: chat.Codec{}, baseURL: "https://api.openai.com/v1", path: "chat/completions",
		keyEnvs: []string{"OPENAI_API_KEY"}, vendor: "api.openai.com", urlEnv: "OPENAI_BASE_URL", keyHeader: "Authorization", keyPrefix: "Bearer ",
		urlHint: openAIURLHint,
	}
	Responses = API{
		codec: responses.Codec{}, baseURL: "https://api.openai.com/v1", path: "responses",
		keyEnvs: []string{"OPENAI_API_KEY"}, vendor: "api.openai.com", urlEnv: "OPENAI_BASE_URL", keyHeader: "Authorization", keyPrefix: "Bearer ",
		urlHint: openAIURLHint + "; some servers speak only Chat Completions",
	}
	Anthropic = API{
		codec: messages.Codec{}, baseURL: "https://api.anthropic.com", path: "v1/messages",
		keyEnvs: []string{"ANTHROPIC_API_KEY"}, vendor: "api.anthropic.com", urlEnv: "ANTHROPIC_BASE_URL", keyHeader: "X-Api-Key",
		headers: map[string]string{"Anthropic-Version": "2023-06-01"}, mayAlwaysThink: true,
		urlHint: "check the base URL: for this API it does not end in /v1, as in https://api.anthropic.com",
	}
	Gemini = API{
		codec: gemini.Codec{}, baseURL: "https://generativelanguage.googleapis.com",
		path: "v1beta/models/{model}:generateContent", streamPath: "v1beta/models/{model}:streamGenerateContent",
		keyEnvs: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, vendor: "generativelanguage.googleapis.com", urlEnv: "GOOGLE_GEMINI_BASE_URL",
		keyHeader: "X-Goog-Api-Key", mayAlwaysThink: true,
		urlHint: "check the base URL: for this API it does not end in /v1beta, as in https://generativelanguage.googleapis.com",
	}
	Ollama = API{
		codec: ollama.Codec{}, local: func() string { return OllamaURL(os.Getenv("OLLAMA_HOST")) }, path: "api/chat",
		keyEnvs: []string{"OLLAMA_API_KEY"}, vendor: "ollama.com", urlEnv: "OLLAMA_HOST", keyHeader: "Authorization", keyPrefix: "Bearer ",
		urlHint: "check the base URL, or OLLAMA_HOST: for this API it does not end in /v1 or /api, as in http://localhost:11434",
	}
)

// keyEnv returns the variable that holds the key, or else the last that could.
func (api API) keyEnv() string {
	set := slices.IndexFunc(api.keyEnvs, func(name string) bool { return os.Getenv(name) != "" })
	if set < 0 {
		set = len(api.keyEnvs) - 1
	}
	return api.keyEnvs[set]
}

// sharesKeyWith reports whether a server gets the key from the environment. That key is the
// vendor's, so to try another company's compatible server must not hand it over.
func (api API) sharesKeyWith(base *url.URL) bool {
	host := strings.ToLower(base.Hostname())
	// This also reads a value that has no scheme.
	named := parseBase(OllamaURL(os.Getenv(api.urlEnv)))
	return strings.HasSuffix("."+host, "."+api.vendor) || loopback.IsHost(base.Host) || named != nil && strings.EqualFold(named.Hostname(), host)
}

// endpoint returns the URL at which a model is asked.
func (api API) endpoint(base *url.URL, model string, stream bool) *url.URL {
	endpoint, path := *base, api.path
	if stream && api.streamPath != "" {
		path = api.streamPath
		endpoint.RawQuery = strings.TrimPrefix(base.RawQuery+"&alt=sse", "&")
	}
	return endpoint.JoinPath(strings.Replace(path, "{model}", url.PathEscape(strings.TrimPrefix(model, "models/")), 1))
}

// OllamaURL returns the server that Ollama's clients reach for a value of OLLAMA_HOST, which
// may leave out the scheme, the host and the port.
func OllamaURL(host string) string {
	host = strings.TrimSpace(host)
	u, err := url.Parse("http://" + host)
	if err != nil || strings.Contains(host, "://") {
		return host
	}
	name := u.Hostname()
	// The server takes from the same variable where to listen, which may be everywhere.
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "127.0.0.1"
	}
	u.Host = net.JoinHostPort(name, cmp.Or(u.Port(), ollamaPort))
	return u.String()
}
