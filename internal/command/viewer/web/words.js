// The policy panel's own texts. Those of the settings come from the schema.

const english = {
  title: "Policy",
  served: "A change replays every run. No tool runs, and no model is called.",
  file: "This file cannot replay, so its findings stay as they are. Use the form to write a config, or open the runs with agentfsm view to see what a change does.",
  busy: "Replaying…",
  differ: "Runs whose findings differ: {n} of {all}",
  show: "List them",
  copy: "Copy as YAML",
  copied: "Copied",
  reset: "Reset",
  add: "Add",
  name: "Name",
};

/** @type {Record<string, typeof english>} */
const translations = {
  "zh-CN": {
    title: "策略",
    served: "每次修改都会回放所有运行，不会执行工具，也不会调用模型。",
    file: "此文件无法回放，其中的发现不会改变。可以用表单编写配置，或用 agentfsm view 打开这些运行，查看修改的效果。",
    busy: "正在回放…",
    differ: "发现有变化的运行：{n} / {all}",
    show: "列出这些运行",
    copy: "复制为 YAML",
    copied: "已复制",
    reset: "重置",
    add: "添加",
    name: "名称",
  },
  ru: {
    title: "Политика",
    served: "Изменение заново проигрывает все запуски. Инструменты и модель не вызываются.",
    file: "Этот файл не проигрывает запуски заново, поэтому находки не меняются. Составьте в форме конфигурацию или откройте запуски через agentfsm view, чтобы увидеть результат.",
    busy: "Идёт проигрывание…",
    differ: "Запусков с другими находками: {n} из {all}",
    show: "Показать их",
    copy: "Скопировать как YAML",
    copied: "Скопировано",
    reset: "Сбросить",
    add: "Добавить",
    name: "Имя",
  },
};

/** @param {string} language */
export const wordsIn = (language) => translations[language] ?? english;

/** Each language in its own words. */
export const languageNames = new Map([
  ["en", "English"],
  ["zh-CN", "中文"],
  ["ru", "Русский"],
]);
