package wire

import "github.com/agentfsm/agentfsm/llm"

// A fact is one thing that is known of servers: what some of their errors and stop
// reasons mean, or which quirks a server or model has.
type fact struct {
	// says is matched against an error's message and its codes, each written as
	// "code:NAME", since servers share no codes.
	says Matcher
	// evenIn429 lets says overrule that status. Without it a 429 is a rate limit,
	// whatever it says of tokens or models.
	evenIn429 bool
	// reasons are stop reasons, in lower case. Gateways pass their providers'
	// reasons on, so they hold for every API.
	reasons []string

	// A stop reason that has a class spoils its reply, which counts as an error.
	class llm.Class
	stop  llm.Stop
	hint  string // if the class's own does not fit

	// The quirks are those of a host, or of a model.
	host, model Matcher
	quirks      Quirks
}

// AttachmentHint is the hint for an attachment that a server refuses.
const AttachmentHint = "this model or server does not take that attachment: use one that reads images and PDFs, or go on without the file"

const (
	byOpenAI = `(^|\.)api\.openai\.com$|\.openai\.azure\.com$`
	// A router puts the vendor before a model's name, as in "openai/o3".
	named = `(^|[/.:])`
	// Claude's quirks go by generation, so that they hold for the next model too.
	claude5       = named + `claude-[a-z]+-([5-9]|\d\d)\b`
	afterClaude55 = named + `claude-[a-z]+-(5[-.]([6-9]|\d\d)|[6-9]|\d\d)\b`
)

// facts is all that the adapters know of particular servers. For an error or a stop
// reason, the first row that matches holds. The sources were read, and no vendor's
// API was called:
//
//	[P] pydantic-ai 2.82: _model_errors.py, models/, profiles/ and providers/
//	[L] LiteLLM 1.114: exception_mapping_utils.py and core_helpers.py in litellm_core_utils/
//	[O] openai 3.76 for Python: types/responses/response_error.py
//	[C] anthropic 2.25 for Python: types/message.py
//	[A] the overflow patterns of the agents pi and opencode
//	[R] the server's own words, as its users report them
var facts = []fact{
	{
		class: llm.RejectedCall, evenIn429: true,
		says: AnyOf(
			`tool_use_failed`, `output_parse_failed`, // Groq [R]
			`malformed_function_call`,                   // Gemini [L]
			`(error parsing|failed to parse) tool call`, // Ollama, llama.cpp [R]
		),
		reasons: []string{
			"schema_enforcement_failed",                                              // Anthropic [C]
			"malformed_function_call", "unexpected_tool_call", "too_many_tool_calls", // Gemini [P]
			"malformed_tool_use", "malformed_model_output", // Bedrock [P]
		},
	},
	{
		stop: llm.Refusal, evenIn429: true,
		says: AnyOf(
			`code:\S*(content_filter|policy_?violation|moderation_blocked)`, `code:(cyber|bio)_policy`, // OpenAI, Azure [O, L]
			`(by|of) (our|the) safety system`, `violating our usage polic`, `content management policy`, // OpenAI, Azure [L]
			`code:flagged_input`, `(input|prompt|content|request) was flagged`, // OpenRouter [P], OpenAI [R]
			`blocked by content filtering`, `content filtering policy`, // Anthropic [L]
			`prohibited_content`, `(prompt|response) was blocked`, // Gemini [L]
			`data_?inspection_?failed`, `may contain inappropriate content`, // Qwen [R]
			`code:1301\b`, `unsafe or sensitive content`, `put new_sensitive`, // Z.ai, MiniMax [R]
			`content exists risk`, `was considered high risk`, `content violates usage guidelines`, // DeepSeek, Kimi, xAI [R]
		),
		reasons: []string{
			"content_filter", "refusal", // OpenAI, Anthropic [L]
			"sensitive", "error_toxic", // Z.ai, Cohere [L]
			"content_filtered", "guardrail_intervened", // Bedrock [P]
			"safety", "recitation", "blocklist", "prohibited_content", "spii", "language", "escalation", // Gemini [L]
			"model_armor", "image_safety", "image_prohibited_content", "image_recitation", "pup_limited_disabled", // Gemini [P]
		},
	},
	// The word "quota" is not enough: Gemini's limit per minute has it too.
	{class: llm.NoQuota, evenIn429: true, says: AnyOf(
		`insufficient_quota`, `billing[ _](hard[ _]limit|not_active|error)`, `credit_balance_exhausted`, // OpenAI [P]
		`(spend|usage)_limit_(exceeded|reached)`,                                            // OpenAI, Anthropic [P]
		`credit balance is too low`, `reached your specified (workspace )?api usage limits`, // Anthropic [P]
		`exceeded_current_quota_error`,             // Kimi [P]
		`code:(1113|130[89]|131[013-9]|132[01])\b`, // Z.ai [P]
		`code:\S*PerDay`, `please enable billing`,  // Gemini [P]
		`credits are depleted`, `exceeded its monthly spending cap`, // Gemini [R]
		`insufficient[ _](account )?(balance|credits?|funds)`, `余额不足`, // DeepSeek, MiniMax, OpenRouter, Z.ai [R]
		`code:arrearage`, `(used all|out of|doesn.t have any) (available )?credits`, // Qwen, xAI [R]
		`code:budget_exceeded`, `budget has been exceeded`, `key limit exceeded`, // LiteLLM's proxy, OpenRouter [R]
	)},
	// This row stands before the next, because Bedrock words a rate limit like a full context.
	{
		class: llm.Transient,
		says:  AnyOf(`code:throttling`, `too many tokens, please wait`), // Bedrock [A]
		reasons: []string{
			"error", "timeout", "network_error", // OpenRouter, Cohere, Z.ai [P]
			"malformed_response", "missing_thought_signature", "image_other", "no_image", // Gemini [P]
			"insufficient_system_resource", "aborted", "abort", // DeepSeek, vLLM [R]
		},
	},
	{
		class: llm.ContextFull, stop: llm.CutOff,
		says: AnyOf(
			`context[ _]((length|window|size|limit)[ _])?(is |was |has been )?(exceed|overflow|too small|full)`, // OpenAI, MiniMax, llama.cpp [P, A]
			`(max|maximum|configured) context (length|limit|size|window)`, `context length is only`,             // vLLM, OpenRouter, Mistral, Ollama [P, A]
			`(exceed\w*|(long|great|larg)er than|overflows) [^.]{0,40}context[ _](length|window|size|limit)`, // SGLang, LM Studio, Anthropic [L, A]
			`(not|n't|cannot) fit (in|into|within) [^.]{0,30}context`, `context[ -]shift(ing)? is disabled`,  // LM Studio, llama.cpp [R]
			`exceed_context_size`, `context the overflows`, `n_keep.{0,20}>=? ?n_ctx`, // llama.cpp [A], LM Studio [R]
			`(prompt|input|conversation)[ _](is[ _])?too[ _]long`, // Anthropic, Bedrock, Ollama [P, A]
			`request_too_large`, `entity too large`, `payload size exceeds`, // Anthropic, gateways [A], Gemini [L]
			`reduce the length of the messages`,                                       // Groq [P]
			`(maximum|exceeds max) (prompt|input) length`, `input length \d+ exceeds`, // xAI [A], others [L]
			`prompt exceeds max length`, `more than max tokens allowed`, `code:1261\b`, // Z.ai [A, R]
			`input token count`, `number of tokens allowed`, // Gemini [P]
			`input tokens exceed`, `too many ((input|prompt) )?tokens`, // Bedrock, OpenAI, Cohere [P, L]
			`prompt token count of \d+ exceeds`,                  // GitHub Copilot [A]
			`exceeded model token limit`, `token limit exceeded`, // Kimi, others [A]
			`range of input length should be`,                                                // Qwen [A]
			`inputs.? tokens \+ .?max_new_tokens`, `inputs.? must have less than \d+ tokens`, // TGI [L, R]
			`current length is \d+ while limit is`,                                             // Cerebras [L]
			`longer than the maximum model length`, `max_tokens must be at least 1, got (-|0)`, // vLLM [R]
			`exceeds the maximum allowed (input )?length`, `上下文.{0,12}(超|过长)`, // SGLang, others [R]
		),
		reasons: []string{"model_length", "model_context_window_exceeded", "context_length_exceeded"}, // Mistral, Anthropic, Z.ai [P], and OpenAI's error code
	},
	{stop: llm.CutOff, reasons: []string{"length", "max_tokens", "max_output_tokens", "continuation"}},               // OpenAI, Anthropic, Gemini [P]
	{stop: llm.Paused, reasons: []string{"pause_turn"}},                                                              // Anthropic [C]
	{class: llm.BadKey, says: AnyOf(`invalid_api_key`, `api_key_invalid`, `api key not valid`, `incorrect api key`)}, // OpenAI, Gemini [P]
	{
		class: llm.BadSetup,
		hint:  "this model wants the Responses API: name it responses:NAME, or use openai.NewResponses",
		says:  AnyOf(`(use|only supported in|only available (in|on|via)) (the )?/?v1/responses`), // OpenAI [P]
	},
	{
		class: llm.BadSetup,
		hint:  AttachmentHint,
		says: AnyOf(
			`code:(invalid_(base64_)?image|image_(too|parse|file)|unsupported_image|empty_image)`,            // OpenAI [O]
			`(not|n.t|that) support (\w+ )?(image|vision|multi-?modal|pdf|file input|document)`,              // Ollama, OpenRouter [R]
			`(image|image_url|vision|pdf|file|document)s?( inputs?| content)? (is|are) (not|only) supported`, // OpenAI, llama.cpp [R]
			`not a multi-?modal model`, `at most \d+ image`, `missing data required for image`, `image: unknown format`, // vLLM, Ollama [R]
			`unknown variant .(image_url|file)`, `(unsupported|unknown) (content\[\]\.|content |part )type`, // DeepSeek, llama.cpp, vLLM [R]
			`content.{0,12} must be a string`,                                 // Groq [R]
			`could not process (image|pdf)`, `\.(image|pdf|document)\.source`, // Anthropic [R]
		),
	},
	{
		class: llm.BadSetup,
		hint:  "use a model that can call tools; llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice",
		says: AnyOf(
			`(not|n.t|that) support (tools|tool use|function calling|tool calling)`, // Ollama, OpenRouter [R]
			`requires --(jinja|enable-auto-tool-choice)`,                            // llama.cpp, vLLM [R]
		),
	},
	{
		class: llm.BadSetup,
		hint:  "the server does not take a tool's schema: simplify it, or leave that tool out",
		says:  AnyOf(`invalid_function_parameters`, `invalid schema for function`, `tools\.\d+\.\S*input_schema`), // OpenAI, Anthropic [R]
	},
	{
		class: llm.BadSetup,
		hint:  "the vendor does not serve the country that this request comes from",
		says:  AnyOf(`user location is not supported`), // Gemini [R]
	},
	{class: llm.UnknownModel, says: AnyOf(
		`model_not_found`, `model_decommissioned`, `invalid_model\b`, `not a valid model`, // OpenAI [P], Groq, Mistral, OpenRouter [R]
		`\b(invalid|unknown) model\b`, `\bmodel (\S+ )?(is |was |does )?not (found|exist)`, `model is required`, // Ollama, vLLM [R]
	)},

	{host: AnyOf(byOpenAI), quirks: MaxCompletionTokens | IDsUpTo40 | NoReasoningFields},                                                       // [R]
	{model: AnyOf(`^(ft:)?(gpt-[34]|gpt-5-chat|chatgpt-)`), quirks: NoEncryptedReasoning},                                                      // [R]
	{model: AnyOf(named + `(o\d|gpt-[5-9])`), quirks: MaxCompletionTokens | NoTemperatureWhileThinking},                                        // [P]
	{model: AnyOf(named + `(o\d|gpt-5($|-|\.[5-9])|gpt-5\.\d-(pro|chat|codex)|gpt-[6-9])`), quirks: ThinksByDefault},                           // [P]
	{host: AnyOf(`^api\.anthropic\.com$`), quirks: SignedThinkingOnly},                                                                         // [P]
	{model: AnyOf(named + `claude-`), quirks: NoTemperatureWhileThinking},                                                                      // [P]
	{model: AnyOf(named + `claude-opus-4[-.][78]`), quirks: NoTemperature},                                                                     // [P]
	{model: AnyOf(claude5), quirks: NoTemperature | SignsUnasked},                                                                              // [P]
	{model: AnyOf(named + `claude-(fable|mythos)|` + afterClaude55 + `|` + named + `claude-opus-5[-.]5`), quirks: AlwaysThinks | SignsUnasked}, // [P]
	{model: AnyOf(named + `claude-((fable|mythos)-5[-.][1-9]|[a-z]+-5[-.]5)\b|` + afterClaude55), quirks: NoForcedCall},                        // [P]
	{model: AnyOf(named + `claude-sonnet-5[-.]5`), quirks: ThinksBetweenTools},                                                                 // [P]
	{host: AnyOf(`^api\.mistral\.ai$`), quirks: IDsOfNine | NoStreamOptions | RandomSeed | NoReasoningFields},                                  // [P, R]
	{host: AnyOf(`^api\.groq\.com$`), quirks: OnlyReasoningField},                                                                              // [R]
	{host: AnyOf(`^api\.deepseek\.com$`), quirks: ReasoningOnEveryReply},                                                                       // [P]
	{model: AnyOf(named + `deepseek-(reasoner|flash|v4)`), quirks: ThinksByDefault | NoForcedCallWhileThinking},                                // [P]
	{host: AnyOf(`^api\.moonshot\.(ai|cn)$`), quirks: NoForcedCall},                                                                            // [P]
	{host: AnyOf(`^api\.meta\.ai$`), quirks: NoToolChoice},                                                                                     // [P]
	{model: AnyOf(`^qwen-3-coder`), quirks: NoForcedCall},                                                                                      // [P]
	{model: AnyOf(named + `gemini-([3-9]|[a-z-]+-latest)`), quirks: SignedCalls},                                                               // [P]
	{model: AnyOf(named + `gemini-[12]\.`), quirks: ThinkingBudget},                                                                            // [P]
	{host: AnyOf(`^generativelanguage\.googleapis\.com$`), quirks: NoSeed},                                                                     // github.com/mcpchecker/mcpchecker/pull/188
}
