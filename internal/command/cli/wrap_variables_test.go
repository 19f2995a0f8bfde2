package cli

import "testing"

func TestEachVariableLeadsToItsOwnServer(t *testing.T) {
	for _, c := range []struct{ set, want map[string]string }{
		{nil, map[string]string{"OPENAI_API_BASE": "https://api.openai.com/v1", "OLLAMA_HOST": "http://127.0.0.1:11434", "AZURE_OPENAI_ENDPOINT": ""}},
		{map[string]string{"OPENAI_BASE_URL": "http://a"}, map[string]string{"OPENAI_API_BASE": "http://a"}},
		{map[string]string{"OPENAI_API_BASE": "http://b"}, map[string]string{"OPENAI_BASE_URL": "http://b"}},
		{map[string]string{"OPENAI_BASE_URL": "http://a", "OPENAI_API_BASE": "http://b", "AZURE_OPENAI_ENDPOINT": "http://c"},
			map[string]string{"OPENAI_BASE_URL": "http://a", "OPENAI_API_BASE": "http://b", "AZURE_OPENAI_ENDPOINT": "http://c"}},
		{map[string]string{"OLLAMA_HOST": "box:9"}, map[string]string{"OLLAMA_HOST": "http://box:9", "OLLAMA_API_BASE": "http://box:9"}},
		{map[string]string{"AWS_BEDROCK_BASE_URL": "http://d"}, map[string]string{"AWS_BEDROCK_BASE_URL": ""}},
		{map[string]string{"AWS_BEDROCK_BASE_URL": "http://d", "AWS_BEARER_TOKEN_BEDROCK": "t"}, map[string]string{"AWS_BEDROCK_BASE_URL": "http://d"}},
	} {
		got := baseURLs(func(name string) string { return c.set[name] })
		for name, want := range c.want {
			if got[name] != want {
				t.Errorf("with %v, %s leads to %q, want %q", c.set, name, got[name], want)
			}
		}
	}
}
