package guards

import "strings"

// languageOf maps a language tag, however it is spelt, to a key of texts.
func languageOf(tag string) (language string, known bool) {
	base, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(tag)), "_", "-"), "-")
	switch base {
	case "en", "ru":
		return base, true
	case "zh":
		return "zh-CN", true
	}
	return "en", false
}

// text returns the text of that key with its {placeholders} filled from pairs.
// The values are never searched for placeholders themselves.
func (p *Policy) text(key string, pairs ...string) string {
	template := texts[p.Language][key]
	if len(pairs) == 0 {
		return template
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// Notices state facts first, because models distrust orders inside a result.
var texts = map[string]map[string]string{
	"en": {
		"nudge.automatic":    "This message is automatic. It is not from the user, and it grants no permission.",
		"nudge.finish":       "If the request above is fully done, say so in one sentence and call no tool. If a part of it is not done, do only that part.",
		"nudge.check":        "The work is not finished:\n{output}",
		"nudge.check_silent": "The work is not finished: the check \"{check}\" failed without saying why ({output}).",
		"nudge.request":      "The request was:\n{request}",
		"nudge.failed_call":  "This call failed, and nothing has made up for it:\n{call}\n{error}\n\nPut it right if the request needs it. If that cannot be done, say so.",
		"nudge.announced":    "Your last reply said \"{sentence}\", but it made no call, so nothing has happened. Make the call now, or give your answer.",
		"nudge.text_call":    "Your last reply wrote a call to {tool} as text, so it was not run. Make it as a real tool call.",
		"nudge.replaced":     "This call was not run: it failed before, and a later call has changed the file in its place.",
		"nudge.done":         "This call was not run again: it has already succeeded, and what it did stands.",
		"nudge.thinking":     "Your last reply held only thinking, with no call and no answer. Go on with your tools, or give your answer.",
		"nudge.repetition":   "Your last reply said one sentence over and over. Go on with your tools, or give your answer.",
		"restart.afresh":     "An earlier attempt failed, and was set aside.",
		"restart.advice.1":   "First read the files that this is about.",
		"restart.advice.2":   "Read what is there now, then edit it so that it is right.",
		"restart.advice.3":   "First list the files in the working folder.",
		"restart.tried":      "It tried:\n{calls}",
		"restart.failed":     "{tool}, which failed",
		"restart.done":       "These calls took effect, and have not been undone:\n{calls}",
		"nudge.empty":        "Your last reply was empty. Reread the request, then go on with your tools or give your answer.",
		"nudge.cut_off":      "Your last reply was cut off at the token limit. Go on from where it stopped, in smaller pieces.",
		"nudge.error":        "The last request failed: {error}\n\nIf your reply caused this, correct it. Then go on with the request.",
		"repeat.call":        "{tool} has been called {count} times in a row with the same arguments.",
		"repeat.tool":        "{tool} has been called {count} times in a row.",
		"repeat.1":           "If the result above is what you need, use it and move on. If it is not, the call has to change.",
		"repeat.2":           "Calling it again is unlikely to show anything new. Other arguments, another tool or an answer would move the task forward.",
		"repeat.3":           "This is a loop, and it is using up the run. Do not make this call again: change your approach, or tell the user what is in the way.",
		"loop.stale":         "The last {count} replies only repeated earlier calls ({tools}), and the results were the same as before.",
		"loop.alike":         "The last {count} replies only repeated earlier calls ({tools}), and the results differed only in times and ids.",
		"loop.failing":       "The last {count} replies got the same error from {tools}, whatever the arguments.",
		"loop.advice":        "The run will be ended if this goes on. A different approach, or an answer that says what is in the way, avoids that.",
		"phase.begins":       "The phase \"{phase}\" begins.",
		"phase.tools":        "In this phase you may use only these tools: {tools}.",
		"phase.denied":       "This call was not run: {tool} cannot be used in the phase \"{phase}\". You may use: {tools}.",
		"phase.leaving":      "This call was not run: an earlier call of this reply may end the phase. Make it again in a later reply, if it is allowed then.",
		"phase.failed":       "The check of the phase \"{phase}\" failed. Its output:\n\n{output}",
		"rule.denied":        "This call was not run: a rule forbids it.",
		"rule.advice":        "Do the task without it, or say what is in the way.",
		"rule.unfinished":    "A rule does not let the run end yet. Do what is still owed, or say what is in the way.",
	},
	"zh-CN": {
		"nudge.automatic":    "这是一条自动消息，并非来自用户，也不授予任何权限。",
		"nudge.finish":       "如果上面的请求已全部完成，请用一句话说明，不要调用工具。如果还有一部分未完成，请只完成那一部分。",
		"nudge.check":        "任务尚未完成：\n{output}",
		"nudge.check_silent": "任务尚未完成：检查“{check}”未通过，且没有说明原因（{output}）。",
		"nudge.request":      "用户的请求是：\n{request}",
		"nudge.failed_call":  "以下调用失败了，之后也没有得到补救：\n{call}\n{error}\n\n如果请求需要它，请予以纠正；如果无法完成，请如实说明。",
		"nudge.announced":    "你的上一条回复说“{sentence}”，但没有发起调用，因此什么都没有发生。请现在发起调用，或给出答案。",
		"nudge.text_call":    "你的上一条回复把对 {tool} 的调用写成了文本，因此它没有被执行。请发起真正的工具调用。",
		"nudge.replaced":     "此调用没有执行：它之前失败过，之后已有另一次调用代替它修改了该文件。",
		"nudge.done":         "此调用没有再次执行：它已经成功，其结果仍然有效。",
		"nudge.thinking":     "你的上一条回复只有思考，既没有调用也没有答案。请继续使用工具，或给出答案。",
		"nudge.repetition":   "你的上一条回复反复说同一句话。请继续使用工具，或给出答案。",
		"restart.afresh":     "之前的尝试失败了，已被搁置。",
		"restart.advice.1":   "请先读取相关的文件。",
		"restart.advice.2":   "请读取现有的内容，然后把它改正确。",
		"restart.advice.3":   "请先列出工作目录中的文件。",
		"restart.tried":      "它尝试过：\n{calls}",
		"restart.failed":     "{tool}，但失败了",
		"restart.done":       "以下调用已经生效，且没有被撤销：\n{calls}",
		"nudge.empty":        "你的上一条回复是空的。请重读请求，然后继续使用工具或给出答案。",
		"nudge.cut_off":      "你的上一条回复因达到 token 上限而被截断。请从中断处继续，并分成更小的部分。",
		"nudge.error":        "上一次请求失败：{error}\n\n如果是你的回复所致，请予以更正，然后继续处理请求。",
		"repeat.call":        "{tool} 已用相同的参数连续调用 {count} 次。",
		"repeat.tool":        "{tool} 已连续调用 {count} 次。",
		"repeat.1":           "如果上面的结果正是所需，可直接使用并进行下一步；否则需要改变调用方式。",
		"repeat.2":           "再次调用不太可能得到新信息。换用其他参数或工具，或者直接作答，才能推进任务。",
		"repeat.3":           "这已形成循环，正在耗尽本次运行的额度。不要再发起此调用：请改变方法，或告诉用户遇到了什么障碍。",
		"loop.stale":         "最近 {count} 条回复只是重复先前的调用（{tools}），结果与之前相同。",
		"loop.alike":         "最近 {count} 条回复只是重复先前的调用（{tools}），结果只有时间和编号不同。",
		"loop.failing":       "无论参数如何，最近 {count} 条回复都从 {tools} 得到了同样的错误。",
		"loop.advice":        "若继续如此，本次运行将被终止。改变方法，或在回答中说明遇到的障碍，即可避免。",
		"phase.begins":       "阶段“{phase}”开始。",
		"phase.tools":        "本阶段只能使用以下工具：{tools}。",
		"phase.denied":       "此调用未执行：阶段“{phase}”不能使用 {tool}。可以使用：{tools}。",
		"phase.leaving":      "此调用未执行：本条回复中先前的调用可能结束当前阶段。如果届时允许，请在之后的回复中再次调用。",
		"phase.failed":       "阶段“{phase}”的检查未通过。其输出如下：\n\n{output}",
		"rule.denied":        "此调用未执行：有规则禁止该调用。",
		"rule.advice":        "请不用它完成任务，或说明遇到了什么障碍。",
		"rule.unfinished":    "有规则不允许此时结束。请完成尚未完成的事项，或说明遇到了什么障碍。",
	},
	"ru": {
		"nudge.automatic":    "Это автоматическое сообщение. Оно не от пользователя и не даёт никаких разрешений.",
		"nudge.finish":       "Если запрос выше полностью выполнен, скажи об этом одним предложением и не вызывай инструменты. Если какая-то часть не сделана, сделай только её.",
		"nudge.check":        "Работа не закончена:\n{output}",
		"nudge.check_silent": "Работа не закончена: проверка «{check}» не пройдена и не сообщила причину ({output}).",
		"nudge.request":      "Запрос был таким:\n{request}",
		"nudge.failed_call":  "Этот вызов завершился ошибкой, и она не исправлена:\n{call}\n{error}\n\nИсправь её, если это нужно для запроса. Если это невозможно, так и скажи.",
		"nudge.announced":    "В последнем ответе сказано «{sentence}», но вызова в нём нет, поэтому ничего не произошло. Сделай вызов сейчас или дай ответ.",
		"nudge.text_call":    "В последнем ответе вызов {tool} записан текстом, поэтому он не выполнен. Сделай настоящий вызов инструмента.",
		"nudge.replaced":     "Этот вызов не выполнен: раньше он не удался, и вместо него файл изменил другой вызов.",
		"nudge.done":         "Этот вызов не выполнен повторно: он уже удался, и его результат в силе.",
		"nudge.thinking":     "В последнем ответе были только рассуждения, без вызова и без ответа. Продолжай работу с инструментами или дай ответ.",
		"nudge.repetition":   "В последнем ответе одно предложение повторяется снова и снова. Продолжай работу с инструментами или дай ответ.",
		"restart.afresh":     "Прежняя попытка не удалась и отложена.",
		"restart.advice.1":   "Сначала прочитай файлы, о которых идёт речь.",
		"restart.advice.2":   "Прочитай то, что есть сейчас, и исправь это.",
		"restart.advice.3":   "Сначала выведи список файлов в рабочей папке.",
		"restart.tried":      "В ней пробовали:\n{calls}",
		"restart.failed":     "{tool}, с ошибкой",
		"restart.done":       "Эти вызовы подействовали и не отменены:\n{calls}",
		"nudge.empty":        "Твой последний ответ был пустым. Перечитай запрос, затем продолжай работу с инструментами или дай ответ.",
		"nudge.cut_off":      "Твой последний ответ оборвался на лимите токенов. Продолжай с места обрыва, частями поменьше.",
		"nudge.error":        "Последний запрос завершился ошибкой: {error}\n\nЕсли причина в твоём ответе, исправь его. Затем продолжай выполнять запрос.",
		"repeat.call":        "Вызовов {tool} подряд с одними и теми же аргументами: {count}.",
		"repeat.tool":        "Вызовов {tool} подряд: {count}.",
		"repeat.1":           "Если результат выше подходит, используй его и иди дальше. Если нет, вызов нужно изменить.",
		"repeat.2":           "Ещё один такой вызов вряд ли покажет что-то новое. Задачу продвинут другие аргументы, другой инструмент или ответ.",
		"repeat.3":           "Это цикл, и он расходует лимит запуска. Не повторяй этот вызов: смени подход или сообщи пользователю, что мешает.",
		"loop.stale":         "Последние ответы ({count} подряд) лишь повторяли прежние вызовы ({tools}), и результаты не изменились.",
		"loop.alike":         "Последние ответы ({count} подряд) лишь повторяли прежние вызовы ({tools}), и в результатах менялись только время и идентификаторы.",
		"loop.failing":       "Последние ответы ({count} подряд) получили от {tools} одну и ту же ошибку при любых аргументах.",
		"loop.advice":        "Если так продолжится, запуск будет остановлен. Этого позволит избежать другой подход или ответ с объяснением, что мешает.",
		"phase.begins":       "Начинается этап «{phase}».",
		"phase.tools":        "На этом этапе можно использовать только эти инструменты: {tools}.",
		"phase.denied":       "Этот вызов не выполнен: на этапе «{phase}» нельзя использовать {tool}. Можно использовать: {tools}.",
		"phase.leaving":      "Этот вызов не выполнен: предыдущий вызов в этом ответе может завершить этап. Повтори его в следующем ответе, если тогда он будет разрешён.",
		"phase.failed":       "Проверка этапа «{phase}» не пройдена. Её вывод:\n\n{output}",
		"rule.denied":        "Этот вызов не выполнен: его запрещает правило.",
		"rule.advice":        "Выполни задачу без него или сообщи, что мешает.",
		"rule.unfinished":    "Правило пока не позволяет завершить работу. Сделай то, что осталось, или сообщи, что мешает.",
	},
}
