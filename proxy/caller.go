package proxy

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// These headers name a request's run, and the run of which that is a sub-agent.
const (
	runHeader    = "X-Agentfsm-Run"
	parentHeader = "X-Agentfsm-Parent"
)

// credentialName matches the headers and query parameters in which providers and gateways
// take a key. It must match nothing that changes from one request to the next.
var credentialName = regexp.MustCompile(`(?i)^key$|(auth|authorization|(api|access|subscription|virtual)[-_]?key|(access|api|auth)[-_]?token)$`)

func credentialOf(r *http.Request) string {
	var credentials []string
	for _, fields := range []map[string][]string{r.Header, r.URL.Query()} {
		for name, values := range fields {
			if credentialName.MatchString(name) {
				credentials = append(credentials, values...)
			}
		}
	}
	slices.Sort(credentials)
	return strings.Join(credentials, "\n")
}

func callerOf(r *http.Request) track.Caller {
	header := r.Header
	caller := track.Caller{Credential: credentialOf(r)}
	session, agent := header.Get("X-Claude-Code-Session-Id"), header.Get("X-Claude-Code-Agent-Id")
	switch {
	case session != "":
		caller.Name = session + "/" + agent
		if agent != "" {
			caller.Parent = session + "/"
		}
	case header.Get("Thread-Id") != "":
		caller.Name = header.Get("Thread-Id")
		caller.Parent = header.Get("X-Codex-Parent-Thread-Id")
	}
	caller.ByClient = caller.Name != ""
	// A coding agent sends the headers that its user adds with its sub-agents' requests too.
	switch name := header.Get(runHeader); {
	case name != "" && caller.Parent != "":
		caller.Parent = name
	case name != "":
		caller.Name = name
		caller.Parent = header.Get(parentHeader)
	case !caller.ByClient:
		caller.Parent = header.Get(parentHeader)
	}
	return caller
}

// purposeOf takes a request that can call no tool for no step if there are phases, since it
// can do none of their work.
func purposeOf(header http.Header, req *dialect.Request, caller track.Caller, hasPhases bool) track.Purpose {
	var codex struct {
		Kind string `json:"request_kind"`
	}
	_ = json.Unmarshal([]byte(header.Get("X-Codex-Turn-Metadata")), &codex) // other clients send none
	switch {
	case codex.Kind == "compaction", header.Get("X-Claude-Code-Request-Class") == "compaction",
		strings.HasPrefix(req.LastWords, "CRITICAL: Respond with TEXT ONLY"):
		return track.Compaction
	case req.Upkeep, strings.HasPrefix(req.LastWords, "[SUGGESTION MODE: "), caller.ByClient && !req.MayCall && len(req.Turns) <= 1:
		return track.Aside
	}
	// Results that follow a stored response are never sent again, so they have to be taken now.
	lastChance := req.Previous != "" && len(req.Turns) > 0 && req.Turns[0].Kind == dialect.Results
	if hasPhases && !req.MayCall && !lastChance {
		return track.Aside
	}
	return track.Step
}
