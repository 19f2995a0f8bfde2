package cli

import (
	"cmp"
	"maps"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/internal/provider"
)

// baseURLs returns the server for each variable in which a client looks for one. A variable
// without a default counts only if it is set. Names for one server fall back on each other,
// since a client that reads both prefers one, and would else be led past the user's choice.
func baseURLs(getenv func(string) string) map[string]string {
	openAI := cmp.Or(getenv("OPENAI_BASE_URL"), getenv("OPENAI_API_BASE"), "https://api.openai.com/v1")
	gemini := cmp.Or(getenv("GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com")
	ollama := provider.OllamaURL(getenv("OLLAMA_HOST"))
	urls := map[string]string{
		"OPENAI_BASE_URL": openAI, "OPENAI_API_BASE": openAI,
		"ANTHROPIC_BASE_URL": "https://api.anthropic.com", "ANTHROPIC_API_URL": "", "ANTHROPIC_API_BASE": "",
		"GOOGLE_GEMINI_BASE_URL": gemini, "GEMINI_API_BASE": strings.TrimSuffix(gemini, "/") + "/v1beta",
		"GOOGLE_VERTEX_BASE_URL": "", "VERTEXAI_API_BASE": "", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": "",
		"OLLAMA_API_BASE": ollama, "OLLAMA_BASE_URL": "",
		"AZURE_OPENAI_ENDPOINT": "", "AZURE_API_BASE": "", "ANTHROPIC_FOUNDRY_BASE_URL": "",
	}
	// Without a token, a client of AWS signs the URL and the body, which a proxy changes.
	if getenv("AWS_BEARER_TOKEN_BEDROCK") != "" {
		urls["AWS_BEDROCK_BASE_URL"] = ""
		urls["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] = ""
	}
	if getenv("ANTHROPIC_AWS_API_KEY") != "" {
		urls["ANTHROPIC_AWS_BASE_URL"] = ""
	}
	for variable, fallback := range urls {
		urls[variable] = cmp.Or(getenv(variable), fallback)
	}
	urls["OLLAMA_HOST"] = ollama
	maps.DeleteFunc(urls, func(_, url string) bool { return url == "" })
	return urls
}

// setFirst orders variables by name, with those that are set before the others.
func setFirst(a, b string) int {
	return cmp.Or(min(len(os.Getenv(b)), 1)-min(len(os.Getenv(a)), 1), cmp.Compare(a, b))
}
