package provider

import (
	"regexp"
	"strings"
	"sync"

	"github.com/agentfsm/agentfsm/llm"
)

// blocked is the class of a safety block, which the caller gets as a refusal.
const blocked llm.Class = "blocked"

const attachmentHint = "this model or server does not take that attachment: use one that reads images and PDFs, or go on without the file"

// A wording is how servers say one thing. Servers share no codes, so its patterns
// are matched, without regard to case, against an error's codes and message alike.
type wording struct {
	class llm.Class
	// evenIn429 lets the wording overrule that status. Without it a 429 is a rate
	// limit, whatever it says of tokens or models.
	evenIn429 bool
	hint      string // if the class's own does not fit
	words     matcher
}

// wordings is read in order, and the first row that matches holds. Its sources
// were read, and no vendor's API was called:
//
//	[P] pydantic-ai 2.82: _model_errors.py, models/openai/_errors.py, providers/openai.py
//	[L] LiteLLM 1.114: litellm_core_utils/exception_mapping_utils.py
//	[O] openai 3.76 for Python: types/responses/response_error.py
//	[A] the overflow patterns of the agents pi and opencode
//	[R] the server's own message, as its users report it
var wordings = []wording{
	{class: llm.RejectedCall, evenIn429: true, words: anyOf(
		`tool_use_failed`, `output_parse_failed`, // Groq [R]
		`malformed_function_call`,                   // Gemini [L]
		`(error parsing|failed to parse) tool call`, // Ollama, llama.cpp [R]
	)},
	{class: blocked, evenIn429: true, words: anyOf(
		`code:\S*(content_filter|policy_?violation|moderation_blocked)`, `code:(cyber|bio)_policy`, // OpenAI, Azure [O, L]
		`(by|of) our safety system`, `content management policy`, // OpenAI, Azure [L]
		`code:flagged_input`, `(input|prompt|content|request) was flagged`, // OpenRouter [P], OpenAI [R]
		`blocked by content filtering`,                     // Anthropic [R]
		`prohibited_content`,                               // Gemini [L]
		`data_?inspection_?failed`,                         // Qwen [R]
		`content exists risk`,                              // DeepSeek [R]
		`code:1301\b`, `content violates usage guidelines`, // Z.ai, xAI [R]
	)},
	// The word "quota" is not enough: Gemini's limit per minute has it too.
	{class: llm.NoQuota, evenIn429: true, words: anyOf(
		`insufficient_quota`, `billing_(hard_limit_reached|not_active|error)`, `credit_balance_exhausted`, // OpenAI [P]
		`(spend|usage)_limit_(exceeded|reached)`,                                            // OpenAI [P], Anthropic [R]
		`credit balance is too low`, `reached your specified (workspace )?api usage limits`, // Anthropic [R]
		`exceeded_current_quota_error`,             // Kimi [P]
		`code:(1113|130[89]|131[013-9]|132[01])\b`, // Z.ai [P]
		`code:\S*PerDay`, `please enable billing`,  // Gemini [P]
		`insufficient[ _](account )?(balance|credits?|funds)`, `余额不足`, // DeepSeek, MiniMax, OpenRouter, Z.ai [R]
		`code:arrearage`, // Qwen [R]
		`(used all|out of|doesn.t have any) (available )?credits`, `credits are depleted`, // xAI, Gemini [R]
	)},
	{class: llm.ContextFull, words: anyOf(
		`context[ _](length|window|size|limit)[ _](is |was |has been )?(exceed|overflow|too small|full)`, // OpenAI, MiniMax, llama.cpp [P, A]
		`max(imum)? context (length|limit|size|window)`,                                                  // vLLM, OpenRouter, Mistral, Ollama [P, L]
		`(exceed\w*|(long|great|larg)er than|overflows) [^.]{0,40}context[ _](length|window|size|limit)`, // SGLang, LM Studio, Anthropic [L, A]
		`exceed_context_size`, `context the overflows`, `n_keep.{0,20}>=? ?n_ctx`, // llama.cpp [A], LM Studio [R]
		`(prompt|input|conversation)[ _](is[ _])?too[ _]long`, `request_too_large`, // Anthropic, Bedrock, Ollama [P, A]
		`reduce the length of the messages`,           // Groq [P]
		`(maximum|exceeds max) (prompt|input) length`, // xAI [A], others [L]
		`prompt exceeds max length`, `code:1261\b`,    // Z.ai [A, R]
		`input token count`, `maximum number of tokens allowed`, // Gemini [P]
		`input tokens exceed`,                                                            // Bedrock, OpenAI [P, L]
		`prompt token count of \d+ exceeds`,                                              // GitHub Copilot [A]
		`exceeded model token limit`,                                                     // Kimi [A]
		`range of input length should be`,                                                // Qwen [R]
		`inputs.? tokens \+ .?max_new_tokens`, `inputs.? must have less than \d+ tokens`, // TGI [L, R]
		`current length is \d+ while limit is`,                                             // Cerebras [L]
		`longer than the maximum model length`, `max_tokens must be at least 1, got (-|0)`, // vLLM [R]
		`exceeds the maximum allowed (input )?length`, `too many (input|prompt) tokens`, // SGLang, Bedrock [R]
	)},
	{class: llm.BadKey, words: anyOf(`invalid_api_key`, `api_key_invalid`, `api key not valid`, `incorrect api key`)}, // OpenAI, Gemini [P]
	{
		class: llm.BadSetup,
		hint:  "this model wants the Responses API: name it responses:NAME, or use openai.NewResponses",
		words: anyOf(`(use|only supported in|only available (in|on|via)) (the )?/?v1/responses`), // OpenAI [P]
	},
	{
		class: llm.BadSetup,
		hint:  attachmentHint,
		words: anyOf(
			`code:(invalid_(base64_)?image|image_(too|parse|file)|unsupported_image|empty_image)`,            // OpenAI [O]
			`(not|n.t|that) support (\w+ )?(image|vision|multi-?modal|pdf|file input|document)`,              // Ollama, OpenRouter [R]
			`(image|image_url|vision|pdf|file|document)s?( inputs?| content)? (is|are) (not|only) supported`, // OpenAI, llama.cpp [R]
			`not a multi-?modal model`, `at most \d+ image`, `missing data required for image`, // vLLM, Ollama [R]
			`unknown variant .(image_url|file)`, `(unsupported|unknown) (content\[\]\.|content |part )type`, // DeepSeek, llama.cpp, vLLM [R]
			`content.{0,12} must be a string`,                                 // Groq [R]
			`could not process (image|pdf)`, `\.(image|pdf|document)\.source`, // Anthropic [R]
		),
	},
	{
		class: llm.BadSetup,
		hint:  "use a model that can call tools; llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice",
		words: anyOf(
			`(not|n.t|that) support (tools|tool use|function calling|tool calling)`, // Ollama, OpenRouter [R]
			`requires --(jinja|enable-auto-tool-choice)`,                            // llama.cpp, vLLM [R]
		),
	},
	{
		class: llm.BadSetup,
		hint:  "the server does not take a tool's schema: simplify it, or leave that tool out",
		words: anyOf(`invalid_function_parameters`, `invalid schema for function`, `tools\.\d+\.\S*input_schema`), // OpenAI, Anthropic [R]
	},
	{class: llm.UnknownModel, words: anyOf(
		`model_not_found`, `model_decommissioned`, `invalid_model\b`, `not a valid model`, // OpenAI [P], Groq, Mistral, OpenRouter [R]
		`\b(invalid|unknown) model\b`, `\bmodel (\S+ )?(is |was |does )?not (found|exist)`, `model is required`, // Ollama, vLLM [R]
	)},
}

var (
	// A 404 that names neither is for the path. Azure calls a model a deployment.
	aboutModel = anyOf(`model`, `deployment`)
	// An option is rejected if a 400 names it, or has these words for any field.
	knownOption = anyOf(`\b(temperature|top_[pk]|(random_)?seed|tool[_ ]choice|reasoning[_. ]effort|output_config|stream_options)\b`,
		`\bmax_(completion_|output_)?tokens\b`, `\bthinking\.\w+`, `\b(adaptive|support) thinking`)
	rejectedField = anyOf(`(unsupported|unknown|unrecognized|unexpected)[ _](request )?(param|value|argument|field|keyword)`,
		`extra inputs are not permitted`, `extra_forbidden`, `unknown name .{1,80}cannot find field`, `property \S+ is unsupported`)
	// This is enough to blame the attachments of a request that has some.
	aboutAttachment = anyOf(`image|\bpdf|\bfile|vision|modal|\bmedia\b|media_type|\bmime|base64|content[ _](type|part)`)
	// A complaint about the conversation is about no option, whatever it names.
	aboutHistory = anyOf(`\b(messages|input|contents)[.\[]\d`)
)

// A matcher compiles its pattern when it is first used, which most runs never do.
type matcher func() *regexp.Regexp

func anyOf(patterns ...string) matcher {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|")) })
}

func (m matcher) in(text string) bool { return m().MatchString(text) }
