// The context engine in front of the official `openai` client, in a loop that knows nothing else of weft.
import { readFileSync } from "node:fs";
import OpenAI from "openai";
import { createContext } from "weft-agent/context";

const openai = new OpenAI();
const model = process.env.MODEL ?? "gpt-5-mini";

const context = createContext({
  format: "openai",
  window: Number(process.env.WINDOW ?? 128_000),
  async summarise(content) {
    const { choices } = await openai.chat.completions.create({ model, messages: [{ role: "user", content }] });
    return choices[0]?.message.content;
  },
});

const lines = readFileSync(process.argv[2] ?? "README.md", "utf8").split("\n");
const readPage = ({ page }: { page: number }): string =>
  lines.slice((page - 1) * 100, page * 100).join("\n") || "There are no more pages.";

const parameters = { type: "object", properties: { page: { type: "number" } }, required: ["page"] };
const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "read_page", description: "Read a page of the text, from 1.", parameters } },
  context.recallTool,
];
const history: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: "Read every page, then sum it up." }];

for (let step = 0; step < 100; step++) {
  const { messages, explanation } = await context.prepare(history, { tools });
  console.error(`Sending ${messages.length} of ${history.length} messages, ${explanation.totalTokens} tokens`);
  const { choices, usage } = await openai.chat.completions.create({ model, messages, tools });
  context.report(usage);

  const reply = choices[0]?.message;
  if (!reply?.tool_calls?.length) {
    console.log(reply?.content);
    break;
  }
  history.push(reply);
  for (const call of reply.tool_calls.filter((each) => each.type === "function")) {
    const { name, arguments: json } = call.function;
    const content = name === "recall" ? await context.recall(json) : readPage(JSON.parse(json));
    history.push({ role: "tool", tool_call_id: call.id, content });
  }
}
