// An agent with one tool, on Vercel's AI SDK with its defaults: agent.mjs FOLDER API [stream].
// FOLDER holds the packages ai, @ai-sdk/openai, @ai-sdk/anthropic and zod. The agent takes
// its server from the environment, and prints its answer.
import { createRequire } from "node:module";

const [folder, api, stream] = process.argv.slice(2);
const load = (name) => import(createRequire(`${folder}/`).resolve(name));
const [ai, { openai }, { anthropic }, { z }] = await Promise.all(["ai", "@ai-sdk/openai", "@ai-sdk/anthropic", "zod"].map(load));

const request = {
  model: { chat: openai.chat("mock"), responses: openai("gpt-5"), messages: anthropic("mock") }[api],
  prompt: "Do the job.",
  tools: { shell: ai.tool({ inputSchema: z.object({ command: z.string() }), execute: async ({ command }) => `output of ${command}` }) },
  stopWhen: ai.stepCountIs(30),
};
if (stream) {
  const onError = ({ error }) => {
    console.error(error);
    process.exitCode = 1;
  };
  console.log(await ai.streamText({ ...request, onError }).text);
} else {
  console.log((await ai.generateText(request)).text);
}
