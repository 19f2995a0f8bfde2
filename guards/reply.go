package guards

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// This file reads the text of a reply for signs that the model did not mean it as
// an answer. Each test prefers to miss a sign, since a false one disturbs a run
// that was over.

// thought matches reasoning that a server has left in the text. A reply may end
// before the tag is closed.
var thought = regexp.MustCompile(`(?is)^\s*(?:<(?:think|thinking|thought|reasoning)>.*?(?:</(?:think|thinking|thought|reasoning)>|$)|\[THINK\].*?(?:\[/THINK\]|$)|◁think▷.*?(?:◁/think▷|$))`)

// spoken returns a reply without the reasoning at its start.
func spoken(reply string) string {
	for strings.ContainsAny(text.Head(strings.TrimSpace(reply), 1), "<[◁") && thought.MatchString(reply) {
		reply = thought.ReplaceAllString(reply, "")
	}
	reply = strings.TrimSpace(reply)
	// Some templates open the tag themselves, so that the reply only closes it.
	if strings.HasSuffix(reply, "</think>") && !strings.Contains(reply, "<think>") {
		return ""
	}
	return reply
}

const toolPattern = `([\w.-]+)`

// callForm is a pattern, with a quick test that any match passes. That spares nearly
// every reply the pattern, which is a hundred times slower.
type callForm struct {
	markedIn func(reply string) bool
	pattern  *regexp.Regexp
}

func anyOf(marks ...string) func(reply string) bool {
	return func(reply string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(reply, mark) })
	}
}

// markupForms are chat templates' own ways to write a call, which have no place in an
// answer. The first group of each is the tool's name.
var markupForms = []callForm{
	{anyOf("<"), regexp.MustCompile(`<(?:[\w-]+:|｜\w+｜)?(?:function|invoke|tool|tool_call|tool_use)(?:=|\s+name=)["']?` + toolPattern)},
	{anyOf("<tool_", "<function_", "<|", "[TOOL_CALLS]"), regexp.MustCompile(`(?s)(?:<tool_call>|<tool_use>|<function_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\w*\|>).{0,80}?(?:["']name["']\s*:\s*["']|<(?:tool_)?name>)` + toolPattern)},
	{anyOf("<tool_", "<｜", "<|", "[TOOL_CALLS]", "=functions."), regexp.MustCompile(`(?:<tool_call>|\[TOOL_CALLS\]|<｜tool▁sep｜>|<\|tool_call\w*\|>|\bto=functions\.)\s*\[?` + toolPattern)},
	{anyOf("<｜", "<|", "✿"), regexp.MustCompile(`(?:<｜tool▁call▁begin｜>|<\|tool_call>call:|✿FUNCTION✿:)\s*` + toolPattern)},
}

// callForms are all the ways in which models write a call when the server does not take
// it for one.
var callForms = slices.Concat(markupForms, []callForm{
	// What some clients put in the history for a call, and models then copy.
	{anyOf("[Tool", "[tool", "[Call"), regexp.MustCompile(`(?im)^\[(?:tool[ _]call|calling tool):?\s+` + toolPattern)},
	// A JSON object that starts the reply, whatever the model goes on to claim.
	{hasArguments, regexp.MustCompile("^(?:```\\w*)?[\\s\\[]*\\{\\s*" + nameKey + `\s*,\s*` + argumentsKey)},
	// A JSON object that ends the reply, with the name before or after the arguments.
	{hasArguments, regexp.MustCompile(`(?s)` + nameKey + `\s*,\s*` + argumentsKey + `.*\}` + replyEnd)},
	{hasArguments, regexp.MustCompile(`(?s)\{\s*` + argumentsKey + `.*,\s*` + nameKey + `\s*\}` + replyEnd)},
	// ReAct.
	{anyOf("Action Input:"), regexp.MustCompile(`(?m)^Action:\s*` + toolPattern + `\s*\nAction Input:`)},
})

// bareForms are replies that hold nothing but a tool's name and its arguments. They
// fit ordinary code and markup too, so the name must be known for a tool's.
var bareForms = []callForm{
	{anyOf(")", "}"), regexp.MustCompile(replyStart + `(?:\[|print\()?` + toolPattern + `\s?(?:\(.*\)|\{.*\})` + replyEnd)},
	{anyOf("<"), regexp.MustCompile(replyStart + `<` + toolPattern + `[\s>].*>` + replyEnd)},
}

const (
	nameKey      = `["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']` + toolPattern + `["']`
	argumentsKey = `["'](?:tool_|action_)?(?:arguments|parameters|params|args|input)["']\s*:`
	replyStart   = "(?s)^(?:```\\w*\\s*)?"
	replyEnd     = "[\\s\\]};`]*(?:</[\\w:]+>\\s*)*$"
)

var endsArgumentsKey = anyOf(`arguments"`, `parameters"`, `params"`, `args"`, `input"`, `arguments'`, `parameters'`, `params'`, `args'`, `input'`)

func hasArguments(reply string) bool { return strings.Contains(reply, "{") && endsArgumentsKey(reply) }

// backticks matches a fence, or else inline code.
var backticks = regexp.MustCompile("`(?:`+|[^`\n]+`)")

// withoutInlineCode takes out what an answer quotes when it explains markup.
func withoutInlineCode(reply string) string {
	return backticks.ReplaceAllStringFunc(reply, func(match string) string {
		if strings.HasPrefix(match, "``") {
			return match
		}
		return ""
	})
}

// writtenCall returns the tool that a reply tries to call in its text, or "".
func writtenCall(reply string, v *View) string {
	if !v.HasTools {
		return ""
	}
	// A recording may not say which tools there were. Then any name will do.
	forms := callForms
	if len(v.Tools) > 0 {
		forms = slices.Concat(callForms, bareForms)
	}
	if !slices.ContainsFunc(forms, func(form callForm) bool { return form.markedIn(reply) }) {
		return ""
	}
	// A reply that is nothing but quoted code explains nothing.
	reply = cmp.Or(withoutInlineCode(reply), reply)
	// Nor does a line that only announces the call.
	if line, rest, _ := strings.Cut(reply, "\n"); !strings.ContainsAny(line, "<[{(=") && announcement(line) != "" {
		reply = strings.TrimSpace(rest)
	}
	return firstCall(forms, reply, v)
}

// callInReasoning returns the tool that a reply tries to call in its reasoning, or "".
// Reasoning may well draft a call in plain JSON, so only a template's markup counts.
func callInReasoning(said string, v *View) string {
	if !v.HasTools {
		return ""
	}
	inline := strings.TrimSuffix(strings.TrimSpace(v.Step.Text), said)
	return firstCall(markupForms, withoutInlineCode(inline+v.Step.Reasoning), v)
}

func firstCall(forms []callForm, reply string, v *View) string {
	for _, form := range forms {
		if !form.markedIn(reply) {
			continue
		}
		for _, match := range form.pattern.FindAllStringSubmatch(reply, 16) {
			name := strings.TrimPrefix(strings.TrimPrefix(match[1], "functions."), "default_api.")
			if len(v.Tools) == 0 || slices.Contains(v.Tools, name) {
				return name
			}
		}
	}
	return ""
}

// sentences parts a reply at its line breaks and at the marks that end a sentence,
// which it drops. The dot in a file's name or in a number is no such mark.
func sentences(reply string) []string {
	var all []string
	start := 0
	end := func(sentence string, next int) {
		start = next
		sentence = strings.TrimSpace(sentence)
		if sentence != "" {
			all = append(all, sentence)
		}
	}
	const stops = ".!?…"
	for i, r := range reply {
		switch r {
		case '。', '！', '？':
			end(reply[start:i], i+utf8.RuneLen(r))
		case '\n', ' ', '\t', '\r', '\f':
			sentence := reply[start:i]
			last, _ := utf8.DecodeLastRuneInString(sentence)
			if r == '\n' || last == '.' || last == '!' || last == '?' || last == '…' {
				end(strings.TrimRight(sentence, stops), i+1)
			}
		}
	}
	end(strings.TrimRight(reply[start:], stops), len(reply))
	return all
}

// codeBlock is how an answer quotes a log or a file, whose lines may well repeat.
var codeBlock = regexp.MustCompile("(?s)```.*?```")

// leastTimes is how often a reply must say something to say it over and over.
const leastTimes = 8

// repeatedSentence returns a sentence that a reply says over and over, or "". Rows of
// data and a sentence that the request itself holds do not count.
func repeatedSentence(reply, request string) string {
	if strings.Contains(reply, "```") {
		reply = codeBlock.ReplaceAllString(reply, "")
	}
	words := cmp.Or(refrain(reply), commonestSentence(reply))
	if !isProse(words) {
		return ""
	}
	// A refrain may begin in the middle of a sentence, so its longest one stands for it.
	longest := slices.MaxFunc(sentences(words), func(a, b string) int { return len(a) - len(b) })
	if strings.Contains(strings.ToLower(request), strings.ToLower(longest)) {
		return ""
	}
	return longest
}

// refrain returns the text that the last three quarters of a long reply repeat back
// to back, or "". It needs no punctuation, and may be several sentences.
func refrain(reply string) string {
	const shortestReply = 200 // bytes
	if len(reply) < shortestReply {
		return ""
	}
	start := len(reply) / 4
	tail := reply[start:]
	period := 1 + strings.Index(tail[1:], tail[:len(tail)-len(tail)/leastTimes])
	if period == 0 {
		return ""
	}
	for start > 0 && reply[start-1] == reply[start-1+period] {
		start--
	}
	return strings.Trim(strings.ToValidUTF8(reply[start:start+period], ""), "\r\n")
}

// commonestSentence returns the sentence that is three in four of a reply's, or "".
func commonestSentence(reply string) string {
	ends := 1
	for _, mark := range []string{".", "!", "?", "…", "。", "！", "？", "\n"} {
		ends += strings.Count(reply, mark)
	}
	if len(reply) < leastTimes*4 || ends < leastTimes {
		return ""
	}
	all := sentences(reply)
	times := map[string]int{}
	commonest := ""
	for _, sentence := range all {
		times[sentence]++
		if times[sentence] > times[commonest] {
			commonest = sentence
		}
	}
	if times[commonest] < leastTimes || times[commonest]*4 < len(all)*3 {
		return ""
	}
	return commonest
}

// isProse reports whether s is mostly letters, no code or table, and more than a word on a line of its own.
func isProse(s string) bool {
	var letters, all int
	for _, r := range s {
		all++
		// Scripts such as Devanagari write their vowels as marks.
		if unicode.In(r, unicode.Letter, unicode.Mark) {
			letters++
		}
	}
	severalWords := strings.ContainsAny(s, " 。") || strings.ContainsFunc(s, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	return severalWords && letters*2 >= all && !strings.ContainsAny(s, "{}<>=|")
}

var (
	// plea matches the ways to hand the turn to the user without a question mark.
	plea = regexp.MustCompile(`(?i)\bplease (?:confirm|provide|tell|specify|choose|clarify|let me know (?:which|how|what|whether))|请(?:确认|提供|告诉)|подтвердите|уточните`)
	// intent matches a sentence that starts by saying what the model does next.
	intent = regexp.MustCompile(`(?i)^(?:(?:(?:ok(?:ay)?|alright|sure|now|next|first|then|so|good|great)[,!]?\s+)*` +
		`(?:let me|let['’]s|I['’]ll|I will|I['’]m going to|I am going to|I need to)\s|` +
		`(?:好的?，)?(?:现在|接下来|首先|下面)?，?(?:让我|我(?:现在)?[将来会去])|(?:(?:сейчас|теперь|далее|сначала) (?:я|\pL+ю)|давайте)\s)`)
	// filler matches a sentence that only asks for patience.
	filler = regexp.MustCompile(`(?i)^(?:(?:(?:just )?(?:one|a) (?:moment|second)|please (?:wait|hold on)|hold on)[a-z ,]{0,12}$|请?稍[等候]|(?:одну )?(?:минуту|секунду)$)`)
	// noAction matches what turns such a sentence into an offer, a refusal or a goodbye.
	noAction = regexp.MustCompile(`(?i)\b(?:your|if|once|when|not|never|know|wait|stop|leave|keep|be|remember|explain|summari[sz]e|hope)\b|如果|если`)
)

// asksUser reports whether the end of a reply puts a question to the user.
func asksUser(reply string) bool {
	end := text.Tail(reply, 400) + " "
	return strings.ContainsAny(end, "？؟") || question.MatchString(end) || plea.MatchString(end)
}

// question does not match the question mark in a URL.
var question = regexp.MustCompile(`\?[\s*_"')]`)

// announcement returns the last sentence of a reply if it announces an action, or "".
func announcement(reply string) string {
	all := sentences(text.Tail(reply, 400))
	if len(all) > 1 && filler.MatchString(all[len(all)-1]) {
		all = all[:len(all)-1]
	}
	if len(all) == 0 {
		return ""
	}
	last := strings.Trim(all[len(all)-1], "*_")
	if !intent.MatchString(last) || noAction.MatchString(last) {
		return ""
	}
	return last
}
