# "Title|Description" of each config key, in en, zh-CN and ru.
preset:
  - "Preset|Named settings for one kind of job. Every other setting wins over them."
  - "预设|适用于某类任务的一组设置，其他任何设置都优先于它。"
  - "Набор настроек|Готовые настройки для одного вида задач. Любая другая настройка важнее их."
language:
  - "Language|Language of notices, nudges and these texts."
  - "语言|提示、催促消息和这些说明所用的语言。"
  - "Язык|Язык уведомлений, напоминаний и этих описаний."
repeated_tool_call_notice:
  - "Repeat notices|Tell the model when it makes the same call several times in a row."
  - "重复调用提示|模型连续多次发起相同调用时给予提示。"
  - "Уведомления о повторах|Сообщать модели, что она несколько раз подряд делает один и тот же вызов."
repeated_tool_call_notice.enable:
  - "Enable|Off, it also turns the loop guard off, unless that is set itself."
  - "启用|关闭后，循环守卫也随之关闭，除非已单独设置。"
  - "Включить|При отключении выключается и защита от циклов, если она не задана отдельно."
repeated_tool_call_notice.threshold:
  - "Threshold|The call in a row that gets the first notice. Applies only when enable is true."
  - "阈值|连续第几次调用时给出第一条提示。仅在启用时生效。"
  - "Порог|Какой по счёту вызов подряд получает первое уведомление. Действует, только если уведомления включены."
repeated_tool_call_notice.match:
  - "Match|call compares name and arguments, tool the name alone."
  - "匹配方式|call 比较名称和参数，tool 只比较名称。"
  - "Сравнение|call сравнивает имя и аргументы, tool — только имя."
provider_settings:
  - "Provider settings|Another place for repeated_tool_call_notice, as in AstrBot's config."
  - "提供商设置|repeated_tool_call_notice 的另一个位置，与 AstrBot 的配置一致。"
  - "Настройки провайдера|Ещё одно место для repeated_tool_call_notice, как в конфигурации AstrBot."
nudge:
  - "Nudges|Send a model that stops back to its task."
  - "催促|模型停下时让它回到任务。"
  - "Напоминания|Возвращать остановившуюся модель к задаче."
nudge.enable:
  - "Enable|Off, a failing check ends the run at once."
  - "启用|关闭后，检查未通过会立即结束运行。"
  - "Включить|Если выключено, непройденная проверка сразу завершает запуск."
nudge.on_finish:
  - "On finish|Also nudge an ordinary answer, at the cost of more requests. Off leaves errors, evidence and checks."
  - "结束时催促|对普通回答也催促，会增加请求次数。关闭后只针对错误、证据和检查。"
  - "При завершении|Напоминать и после обычного ответа, ценой лишних запросов. Иначе остаются только ошибки, признаки и проверки."
nudge.evidence:
  - "On evidence|Nudge when something shows that a stop is early, such as a failed edit or a call written as text."
  - "依据证据催促|有迹象表明过早停止时进行催促，例如编辑失败或把调用写成了文本。"
  - "По признакам|Напоминать, когда видно, что остановка ранняя: например, правка не удалась или вызов записан текстом."
nudge.require_call:
  - "Require a call|After a call written as text, a failing check or a restart, the next reply must call a tool."
  - "要求调用|在调用被写成文本、检查未通过或重新开始之后，下一条回复必须调用工具。"
  - "Требовать вызов|После вызова, записанного текстом, непройденной проверки или перезапуска следующий ответ обязан вызвать инструмент."
nudge.max:
  - "In a row|The most nudges with no progress between them."
  - "连续上限|中间没有进展时最多连续催促的次数。"
  - "Подряд|Наибольшее число напоминаний без продвижения между ними."
nudge.max_total:
  - "Per prompt|The most nudges for one prompt."
  - "每个请求的上限|针对一个用户请求最多催促的次数。"
  - "На запрос|Наибольшее число напоминаний на один запрос пользователя."
nudge.message:
  - "Message|Your own text for the nudge on finish."
  - "消息|自定义结束时的催促内容。"
  - "Сообщение|Свой текст напоминания при завершении."
nudge.rules_file:
  - "Rules file|A file of completion rules for the system prompt."
  - "规则文件|包含完成规则的文件，会加入系统提示词。"
  - "Файл правил|Файл с правилами завершения для системного промпта."
nudge.done_pattern:
  - "Done pattern|An answer that matches this regular expression gets no nudge on finish."
  - "完成标记|回答匹配此正则表达式时，不再进行结束时催促。"
  - "Признак завершения|Ответ, подходящий под это регулярное выражение, остаётся без напоминания при завершении."
loop:
  - "Loop guard|End a run that has stopped making progress."
  - "循环守卫|终止不再有进展的运行。"
  - "Защита от циклов|Завершать запуск, который перестал продвигаться."
loop.enable:
  - "Enable|Unless set, it follows the repeat notices."
  - "启用|未设置时跟随重复调用提示的开关。"
  - "Включить|Если не задано, следует за уведомлениями о повторах."
loop.notice_after:
  - "Notice after|Replies in a row that bring nothing new, before a notice."
  - "提示时机|连续多少条回复没有新内容后给出提示。"
  - "Уведомить после|Сколько ответов подряд без нового допускается до уведомления."
loop.halt_after:
  - "Halt after|Replies in a row that bring nothing new, before the run ends."
  - "终止时机|连续多少条回复没有新内容后终止运行。"
  - "Остановить после|Сколько ответов подряд без нового допускается до остановки."
restart:
  - "Restart|Start afresh where the run would end in a loop or with a failing check."
  - "重新开始|运行即将因循环或检查未通过而结束时，重新开始。"
  - "Перезапуск|Начинать заново, когда запуск закончился бы циклом или непройденной проверкой."
restart.enable:
  - "Enable|On, the failed turns are set aside, and the model is asked again."
  - "启用|开启后，失败的轮次会被搁置，并重新询问模型。"
  - "Включить|Если включено, неудачные ходы откладываются, и модель спрашивают снова."
restart.max:
  - "Per prompt|The most restarts for one prompt."
  - "每个请求的上限|针对一个用户请求最多重新开始的次数。"
  - "На запрос|Наибольшее число перезапусков на один запрос пользователя."
budget:
  - "Budget|Limits of a run. 0 lifts a limit."
  - "预算|运行的各项上限，0 表示不限。"
  - "Бюджет|Ограничения запуска. 0 снимает ограничение."
budget.steps:
  - "Steps|Replies for one prompt."
  - "步数|一个用户请求可用的回复数。"
  - "Шаги|Число ответов модели на один запрос."
budget.tokens:
  - "Tokens|For the whole run with its sub-agents, cached tokens included."
  - "Token 数|整个运行（含子智能体）的总量，包括缓存的 token。"
  - "Токены|На весь запуск с субагентами, включая токены из кеша."
budget.cost:
  - "Cost|For the whole run, in the currency of the prices."
  - "费用|整个运行的费用，货币与价格一致。"
  - "Стоимость|На весь запуск, в валюте цен."
budget.time:
  - "Time|For the whole run, such as 10m. Waiting for people does not count."
  - "时间|整个运行的时长，如 10m。等待人工的时间不计。"
  - "Время|На весь запуск, например 10m. Ожидание людей не учитывается."
budget.calls_per_step:
  - "Calls per step|Further calls in one reply are answered with an error."
  - "每步调用数|一条回复中超出的调用会得到错误结果。"
  - "Вызовов за шаг|Лишние вызовы в одном ответе получают ошибку."
budget.depth:
  - "Depth|How deep sub-agents may be nested."
  - "深度|子智能体最多可嵌套的层数。"
  - "Глубина|Допустимая вложенность субагентов."
budget.prices:
  - "Prices|Per million tokens, by the model's name."
  - "价格|按模型名称给出每百万 token 的价格。"
  - "Цены|За миллион токенов, по имени модели."
budget.prices.input:
  - "Input|Price of input tokens."
  - "输入|输入 token 的价格。"
  - "Ввод|Цена входных токенов."
budget.prices.output:
  - "Output|Price of output tokens."
  - "输出|输出 token 的价格。"
  - "Вывод|Цена выходных токенов."
budget.prices.cache_read:
  - "Cache read|The input price, unless set."
  - "缓存读取|未设置时同输入价格。"
  - "Чтение кеша|Если не задано, равна цене ввода."
budget.prices.cache_write:
  - "Cache write|The input price, unless set."
  - "缓存写入|未设置时同输入价格。"
  - "Запись в кеш|Если не задано, равна цене ввода."
retry:
  - "Retries|Ask again after a transient error."
  - "重试|遇到暂时性错误后重新请求。"
  - "Повторы запросов|Повторять запрос после временной ошибки."
retry.max:
  - "Retries per model|After these, the next fallback model is tried."
  - "每个模型的重试次数|用尽后改用下一个备用模型。"
  - "Повторов на модель|После них используется следующая резервная модель."
compaction:
  - "Compaction|Replace the oldest long results and arguments with stubs, and then the oldest turns with a summary."
  - "上下文压缩|用简短的占位文字替换最早的长结果和长参数，之后再用摘要替换最早的对话。"
  - "Сжатие контекста|Заменять самые старые длинные результаты и аргументы заглушками, а затем самые старые реплики — кратким изложением."
compaction.enable:
  - "Enable|Compact when the provider says that the context is full."
  - "启用|提供商报告上下文已满时进行压缩。"
  - "Включить|Сжимать, когда провайдер сообщает о переполнении контекста."
compaction.summaries:
  - "Summaries|Have the model summarise the oldest turns when stubs are not enough."
  - "摘要|占位文字不够用时，让模型概括最早的对话。"
  - "Краткое изложение|Если заглушек недостаточно, модель кратко излагает самые старые реплики."
compaction.tokens:
  - "Tokens|Also compact once a request passes this size. 0: never."
  - "Token 数|请求超过此大小时也进行压缩，0 表示从不。"
  - "Токены|Сжимать и тогда, когда запрос больше этого размера. 0 — никогда."
tools:
  - "Tools|Settings by the tool's name."
  - "工具|按工具名称给出的设置。"
  - "Инструменты|Настройки по имени инструмента."
tools.polling:
  - "Polling|It is meant to be called again and again, so only the budget bounds it."
  - "轮询|该工具本就需要反复调用，只受预算限制。"
  - "Опрос|Инструмент рассчитан на повторные вызовы, его ограничивает только бюджет."
tools.approval:
  - "Approval|Each call waits until someone allows it."
  - "审批|每次调用都要等待批准。"
  - "Одобрение|Каждый вызов ждёт разрешения."
tools.ignore_args:
  - "Ignored arguments|Arguments that do not make two calls different."
  - "忽略的参数|比较两次调用时不考虑的参数。"
  - "Игнорируемые аргументы|Аргументы, которые не отличают один вызов от другого."
tools.timeout:
  - "Timeout|For one call, 120s unless set. 0: none."
  - "超时|单次调用的时限，默认 120s，0 表示不限。"
  - "Тайм-аут|На один вызов, по умолчанию 120s. 0 — без ограничения."
model:
  - "Model|The model to ask: its name alone, or a block."
  - "模型|要使用的模型：只写名称，或写成配置块。"
  - "Модель|Используемая модель: только имя или блок настроек."
model.name:
  - "Name|openai:NAME, responses:NAME, anthropic:NAME, script:FILE or playback:FILE."
  - "名称|openai:名称、responses:名称、anthropic:名称、script:文件 或 playback:文件。"
  - "Имя|openai:ИМЯ, responses:ИМЯ, anthropic:ИМЯ, script:ФАЙЛ или playback:ФАЙЛ."
model.base_url:
  - "Base URL|The server. OpenAI's ends in /v1, Anthropic's does not."
  - "基础 URL|服务器地址。OpenAI 的以 /v1 结尾，Anthropic 的不带。"
  - "Базовый URL|Адрес сервера. У OpenAI он оканчивается на /v1, у Anthropic — нет."
model.key_env:
  - "Key variable|The environment variable with the key, if not the vendor's usual one."
  - "密钥变量|存放密钥的环境变量（若不是厂商的默认变量）。"
  - "Переменная с ключом|Переменная окружения с ключом, если она не стандартная."
model.stream:
  - "Stream|Show replies as they are written."
  - "流式输出|边生成边显示回复。"
  - "Потоковый вывод|Показывать ответы по мере написания."
model.max_tokens:
  - "Output limit|The most tokens in one reply."
  - "输出上限|一条回复最多的 token 数。"
  - "Лимит вывода|Наибольшее число токенов в одном ответе."
model.temperature:
  - "Temperature|The sampling temperature."
  - "温度|采样温度。"
  - "Температура|Температура выборки."
model.reasoning_effort:
  - "Reasoning effort|Such as low or high."
  - "推理强度|如 low 或 high。"
  - "Глубина рассуждений|Например, low или high."
model.idle_timeout:
  - "Idle timeout|A request fails when the server is silent for this long."
  - "空闲超时|服务器沉默超过此时长则请求失败。"
  - "Тайм-аут простоя|Запрос прерывается, если сервер молчит дольше."
model.headers:
  - "Headers|Extra HTTP headers. ${VAR} is read from the environment."
  - "请求头|额外的 HTTP 头，${VAR} 取自环境变量。"
  - "Заголовки|Дополнительные заголовки HTTP. ${VAR} берётся из окружения."
model.extra_body:
  - "Extra body fields|Fields to add to each request."
  - "额外请求字段|加入每个请求的字段。"
  - "Дополнительные поля|Поля, добавляемые в каждый запрос."
model.masks:
  - "Masks|In a playback, text that matches one of these regular expressions may differ."
  - "掩码|回放时，与这些正则表达式匹配的文本可以不同。"
  - "Маски|При воспроизведении текст, совпадающий с этими регулярными выражениями, может отличаться."
fallbacks:
  - "Fallback models|Tried in order once retries are used up."
  - "备用模型|重试用尽后依次尝试。"
  - "Резервные модели|Используются по порядку, когда повторы исчерпаны."
system:
  - "System prompt|What the model is told before the first prompt."
  - "系统提示词|在第一个请求之前告诉模型的内容。"
  - "Системный промпт|Что сообщается модели до первого запроса."
files:
  - "Files|Settings of the file tools."
  - "文件|文件工具的设置。"
  - "Файлы|Настройки файловых инструментов."
files.writable:
  - "Writable|created: only files that the run created. read: also those it has read."
  - "可写范围|created：仅限本次运行创建的文件。read：也包括已读取的文件。"
  - "Доступ на запись|created: только файлы, созданные в этом запуске. read: также прочитанные."
files.protect:
  - "Protected files|Globs of further files and folders that the file tools neither read, write, search nor list."
  - "受保护文件|文件工具不得读取、写入、搜索或列出的其他文件和文件夹的通配模式。"
  - "Защищённые файлы|Шаблоны других файлов и папок, которые файловые инструменты не читают, не меняют, не ищут и не показывают."
files.allow:
  - "Allowed secrets|Globs of protected files, such as .env.example, that may be used after all."
  - "允许的受保护文件|仍允许访问的受保护文件的通配模式，如 .env.example。"
  - "Разрешённые файлы|Шаблоны защищённых файлов, которые всё же доступны, например .env.example."
files.protect_checks:
  - "Protect checks|Keep the file tools from changing the scripts that checks execute, unless allow names them."
  - "保护检查脚本|禁止文件工具修改检查所执行的脚本，除非已列入 allow。"
  - "Защита проверок|Запретить файловым инструментам менять скрипты, которые выполняют проверки, если они не указаны в allow."
http:
  - "HTTP|Settings of http_get."
  - "HTTP|http_get 的设置。"
  - "HTTP|Настройки http_get."
http.allow_private:
  - "Allow private addresses|Let it reach loopback, private and link-local addresses."
  - "允许私有地址|允许访问回环、私有和链路本地地址。"
  - "Разрешить частные адреса|Разрешить петлевые, частные и локальные для канала адреса."
mcpServers:
  - "MCP servers|Servers whose tools the agent gets, by name."
  - "MCP 服务器|按名称列出向智能体提供工具的服务器。"
  - "Серверы MCP|Серверы, чьи инструменты получает агент, по имени."
mcpServers.type:
  - "Type|stdio or http. It may be left out."
  - "类型|stdio 或 http，可省略。"
  - "Тип|stdio или http. Можно не указывать."
mcpServers.command:
  - "Command|The program to start."
  - "命令|要启动的程序。"
  - "Команда|Запускаемая программа."
mcpServers.args:
  - "Arguments|The program's arguments."
  - "参数|程序的参数。"
  - "Аргументы|Аргументы программы."
mcpServers.cwd:
  - "Folder|Where the program starts."
  - "目录|程序的启动目录。"
  - "Папка|Где запускается программа."
mcpServers.env:
  - "Environment|Variables for the program."
  - "环境变量|传给程序的变量。"
  - "Окружение|Переменные для программы."
mcpServers.url:
  - "URL|A streamable HTTP endpoint."
  - "URL|可流式传输的 HTTP 端点。"
  - "URL|Адрес потокового HTTP."
mcpServers.headers:
  - "Headers|HTTP headers for the endpoint."
  - "请求头|发往该端点的 HTTP 头。"
  - "Заголовки|Заголовки HTTP для этого адреса."
mcpServers.disabled:
  - "Disabled|Leave this server out."
  - "停用|不使用此服务器。"
  - "Отключён|Не использовать этот сервер."
workflow:
  - "Workflow|Phases that lead a run, each with its own prompt, tools and check."
  - "工作流|引导运行的各个阶段，每个阶段有自己的提示、工具和检查。"
  - "Рабочий процесс|Этапы запуска, у каждого свои указание, инструменты и проверка."
workflow.start:
  - "Start|The first phase."
  - "起点|第一个阶段。"
  - "Начало|Первый этап."
workflow.hide_tools:
  - "Hide tools|The default for each phase's hide_tools."
  - "隐藏工具|各阶段 hide_tools 的默认值。"
  - "Скрывать инструменты|Значение hide_tools по умолчанию для всех этапов."
workflow.phases:
  - "Phases|By name. A phase ends when the model answers and its check passes."
  - "阶段|按名称列出。模型作答且检查通过后，阶段结束。"
  - "Этапы|По именам. Этап завершается, когда модель ответила и проверка пройдена."
workflow.phases.prompt:
  - "Prompt|Sent as an automatic turn when the phase is entered."
  - "提示|进入阶段时作为自动消息发送。"
  - "Указание|Отправляется автоматически в начале этапа."
workflow.phases.tools:
  - "Tools|Names or globs of those that may be called. Unless set, all."
  - "工具|可调用工具的名称或通配符。未设置时为全部。"
  - "Инструменты|Имена или шаблоны разрешённых инструментов. По умолчанию все."
workflow.phases.hide_tools:
  - "Hide tools|Also leave the other tools out of requests, which costs the prompt cache."
  - "隐藏工具|同时不在请求中列出其他工具，会使提示缓存失效。"
  - "Скрывать инструменты|Не включать остальные инструменты в запросы, ценой кэша промпта."
workflow.phases.steps:
  - "Steps|The most replies of the phase for one prompt."
  - "步数|每个请求在该阶段的最大回复数。"
  - "Шаги|Наибольшее число ответов этапа на один запрос."
workflow.phases.check:
  - "Check|A shell command that must succeed for the phase to end."
  - "检查|阶段结束前必须成功的 shell 命令。"
  - "Проверка|Команда оболочки, без успеха которой этап не завершится."
workflow.phases.next:
  - "Next|Where the run goes when the phase ends. Without it the run is done."
  - "下一阶段|阶段结束后进入的阶段。未设置时运行完成。"
  - "Далее|Следующий этап. Без него запуск завершается."
workflow.phases.on_fail:
  - "On failure|Where the run goes when the steps or the nudges are spent."
  - "失败时|步数或催促次数用完后进入的阶段。"
  - "При неудаче|Куда перейти, когда шаги или напоминания исчерпаны."
workflow.phases.after:
  - "After|By tool, where the run goes when a call of it succeeds."
  - "调用之后|按工具列出，调用成功后进入的阶段。"
  - "После вызова|По инструментам: куда перейти после успешного вызова."
workflow.phases.approval:
  - "Approval|Wait for a person before the phase is entered."
  - "批准|进入该阶段前等待人工批准。"
  - "Одобрение|Ждать решения человека перед началом этапа."
rules:
  - "Rules|The first rule that matches a call decides on it."
  - "规则|第一条匹配调用的规则决定如何处理。"
  - "Правила|Судьбу вызова решает первое подходящее правило."
rules.name:
  - "Name|Stands in causes and findings."
  - "名称|显示在原因和发现中。"
  - "Имя|Указывается в причинах и находках."
rules.at:
  - "At|finish makes it a rule about the end of a run, and not about a call."
  - "时机|finish 表示该规则针对运行的结束，而非某个调用。"
  - "Момент|finish: правило относится к завершению запуска, а не к вызову."
rules.when:
  - "Condition|An expression in CEL on the arguments and the run's history."
  - "条件|关于参数和运行历史的 CEL 表达式。"
  - "Условие|Выражение CEL об аргументах и истории запуска."
rules.tool:
  - "Tool|A name or a glob."
  - "工具|名称或通配符。"
  - "Инструмент|Имя или шаблон."
rules.args:
  - "Arguments|Regular expressions by argument. For allow, each must match the whole value."
  - "参数|按参数列出的正则表达式。对 allow 而言须匹配整个值。"
  - "Аргументы|Регулярные выражения по аргументам. Для allow значение должно совпасть целиком."
rules.action:
  - "Action|allow waives the tool's own approval; ask, deny and halt restrict; nudge is for the finish."
  - "动作|allow 免去工具自身的批准；ask、deny 和 halt 施加限制；nudge 用于结束时。"
  - "Действие|allow снимает одобрение самого инструмента; ask, deny и halt ограничивают; nudge — для завершения."
rules.text:
  - "Text|What the model is told of a denial."
  - "文本|拒绝时告知模型的内容。"
  - "Текст|Что сообщить модели при отказе."
agents:
  - "Sub-agents|Agents that the main one can hand work to, by tool name."
  - "子智能体|主智能体可以委派任务的智能体，按工具名称列出。"
  - "Субагенты|Агенты, которым основной может передать работу, по имени инструмента."
agents.description:
  - "Description|What the calling model is told about it."
  - "说明|向调用方模型介绍它的文字。"
  - "Описание|Что о нём сообщается вызывающей модели."
agents.system:
  - "System prompt|Its own system prompt."
  - "系统提示词|它自己的系统提示词。"
  - "Системный промпт|Его собственный системный промпт."
agents.model:
  - "Model|The main agent's, unless set."
  - "模型|未设置时同主智能体。"
  - "Модель|Если не задана, та же, что у основного агента."
agents.tools:
  - "Tools|Names of its tools and sub-agents. Unless set, every tool and no sub-agent."
  - "工具|它可用的工具和子智能体的名称。未设置时为全部工具，不含子智能体。"
  - "Инструменты|Имена его инструментов и субагентов. По умолчанию все инструменты и ни одного субагента."
agents.policy:
  - "Policy|What differs from the policy that it inherits."
  - "策略|与所继承策略不同的部分。"
  - "Политика|Отличия от наследуемой политики."
