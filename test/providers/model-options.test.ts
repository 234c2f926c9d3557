import { describe, expect, test } from "vitest";
import { textOf } from "../../src/model/messages.ts";
import type { Request } from "../../src/model/provider.ts";
import { sse } from "../support/servers/server.ts";
import { answered, type Setup, scripted, user } from "./calling.ts";
import { ANTHROPIC, CHAT, type Format, GEMINI, OLLAMA, RESPONSES } from "./formats.ts";

const LONG = "All work and no play. ".repeat(500);
const READ_A = { name: "read", arguments: { path: "a" } };

async function bodyOf(format: Format, name: string, request: Partial<Request>, setup: Setup = {}) {
  const [provider, ...id] = name.split("/");
  const { reply, requests } = await scripted(
    [],
    { ...format.setup, model: { provider, id: id.join("/") }, ...setup },
    format.start,
  );
  await reply(request);
  expect(requests).toHaveLength(1);
  return requests[0].body;
}

test.each<[string, Request["thinking"], Format, object]>([
  [
    "anthropic/claude-opus-5-5",
    "xhigh",
    ANTHROPIC,
    { thinking: { type: "adaptive" }, output_config: { effort: "xhigh" } },
  ],
  ["anthropic/claude-opus-5-5", "off", ANTHROPIC, { output_config: { effort: "low" } }],
  ["anthropic/claude-sonnet-4-6", "off", ANTHROPIC, { thinking: { type: "disabled" } }],
  [
    "anthropic/claude-haiku-4-5-20251001",
    "max",
    ANTHROPIC,
    { thinking: { type: "enabled", budget_tokens: 6976 }, max_tokens: 8000 },
  ],
  ["openai/gpt-5.1", "max", RESPONSES, { reasoning: { effort: "high" } }],
  ["openai/gpt-5.6-sol", "off", RESPONSES, { reasoning: { effort: "none" } }],
  [
    "openai/gpt-5",
    "off",
    CHAT,
    { reasoning_effort: "minimal", max_completion_tokens: 8000, prompt_cache_key: "session" },
  ],
  ["google/gemini-3.8-flash", "medium", GEMINI, { generationConfig: { thinkingConfig: { thinkingLevel: "MEDIUM" } } }],
  ["google/gemini-2.5-flash", "off", GEMINI, { generationConfig: { thinkingConfig: { thinkingBudget: 0 } } }],
  [
    "deepseek/deepseek-flash",
    "low",
    CHAT,
    { thinking: { type: "enabled" }, reasoning_effort: "high", max_tokens: 8000 },
  ],
  ["qwen/qwen3-max", "off", CHAT, { enable_thinking: false }],
  ["openrouter/x/y", "low", CHAT, { reasoning: { effort: "low" } }],
  ["ollama/qwen3:8b", "off", OLLAMA, { think: false, options: { num_ctx: 200_000, num_predict: 8000 } }],
  ["ollama/gpt-oss:20b", "high", OLLAMA, { think: "high" }],
])("%s is asked in its own terms for the thinking level %s", async (name, thinking, format, expected) => {
  expect(await bodyOf(format, name, { thinking })).toMatchObject(expected);
});

test.each<[string, Format, string, unknown]>([
  ["anthropic/claude-sonnet-5-5", ANTHROPIC, "thinking", { type: "adaptive", display: "summarized" }],
  ["office/claude-opus-6", ANTHROPIC, "thinking", { type: "adaptive", display: "summarized" }],
  ["anthropic/claude-sonnet-4-6", ANTHROPIC, "thinking", undefined],
  ["openai/gpt-6.2-sol", RESPONSES, "reasoning", { summary: "auto" }],
  ["zai/glm-5.3", CHAT, "thinking", { type: "enabled", clear_thinking: false }],
])("with no level chosen, %s shows and keeps whatever thinking it does", async (name, format, field, expected) => {
  expect((await bodyOf(format, name, {}))[field]).toEqual(expected);
});

test("models.json overrides the quirks, the levels and the sampling", async () => {
  const setup = {
    compat: { maxTokensField: "max_completion_tokens", supportsDeveloperRole: true },
    thinkingLevelMap: { low: null, medium: "mid" },
    samplingParams: { top_p: 0.5 },
  };
  const body = await bodyOf(CHAT, "acme/m", { thinking: "low" }, setup);
  expect(body).toMatchObject({
    max_completion_tokens: 8000,
    reasoning_effort: "mid",
    top_p: 0.5,
    messages: [{ role: "developer" }, {}],
  });
});

describe("an output schema", () => {
  const schema = {
    type: "object",
    properties: { n: { type: "number" } },
    required: ["n"],
    additionalProperties: false,
  };
  const loose = { type: "object", properties: { n: { type: "number", minimum: 1 } } };

  test.each<[string, Format, object]>([
    ["acme/m", CHAT, { response_format: { json_schema: { schema, strict: true } } }],
    ["openai/gpt-6.2-sol", RESPONSES, { text: { format: { schema, strict: true } } }],
    ["anthropic/claude-opus-5-5", ANTHROPIC, { output_config: { format: { schema } } }],
    ["google/gemini-3.8-flash", GEMINI, { generationConfig: { responseJsonSchema: schema } }],
    ["ollama/qwen3:8b", OLLAMA, { format: schema }],
  ])("is native for %s", async (name, format, expected) => {
    expect(await bodyOf(format, name, { outputSchema: schema, tools: [] })).toMatchObject(expected);
  });

  test("is left to the prompt where it would be refused, or would keep tools from being called", async () => {
    expect(await bodyOf(ANTHROPIC, "anthropic/claude-opus-5-5", { outputSchema: loose })).not.toHaveProperty(
      "output_config",
    );
    expect(await bodyOf(CHAT, "deepseek/deepseek-flash", { outputSchema: schema, tools: [] })).not.toHaveProperty(
      "response_format",
    );
    expect(await bodyOf(OLLAMA, "ollama/qwen3:8b", { outputSchema: schema })).not.toHaveProperty("format");
    expect((await bodyOf(RESPONSES, "openai/gpt-5", { outputSchema: loose })).text.format.strict).toBe(false);
  });
});

test("Claude behind OpenRouter gets cache markers", async () => {
  const { messages } = await bodyOf(CHAT, "openrouter/anthropic/claude-opus-5.5", { messages: [user("a"), user("b")] });
  expect(messages.map(({ content }) => "cache_control" in content[0])).toEqual([true, true, true]);
});

describe("Anthropic", () => {
  const talk = (scripts, setup: Setup = {}) => scripted(scripts, { ...ANTHROPIC.setup, ...setup }, ANTHROPIC.start);

  test("the cache is found behind more new blocks than a marker looks back", async () => {
    const { reply, requests } = await talk([{ calls: [READ_A] }]);
    const first = await reply({ messages: [user(LONG)] });
    await reply({ messages: [user(LONG), ...answered(first), ...Array.from({ length: 30 }, () => user("A notice."))] });
    expect(requests[1].cached).toBe(requests[0].input);
  });

  test("a summary of a transcript, which no cache holds, has no marker", async () => {
    const { reply, requests } = await talk([]);
    await reply({
      purpose: "summary",
      messages: [user(LONG)],
    });
    expect(requests[0].raw).not.toContain("cache_control");
  });

  test("without the option to drop stale reasoning, only that is removed, and later reasoning is kept", async () => {
    const step = { thinking: "Hm.", text: "Looking.", calls: [READ_A] };
    const { reply, requests } = await talk([step, step], { compat: { dropsStaleReasoning: false } });
    const messages = [user("A checkpoint."), ...answered(await reply())];
    messages.push(...answered(await reply({ messages, staleMessages: 3 })));
    await reply({ messages, staleMessages: 3 });
    expect(requests[2].body.messages.map(({ content }) => content.map(({ type }) => type).join())).toEqual([
      "text",
      "text,tool_use",
      "tool_result",
      "thinking,text,tool_use",
      "tool_result",
    ]);
    expect(requests.flatMap(({ refused, headers }) => refused ?? headers["anthropic-beta"] ?? [])).toEqual([]);
  });

  test("reasoning that turns out to be bound elsewhere costs one refusal, and a warning", async () => {
    const { reply, requests, progress } = await talk(
      [
        { thinking: "Hm.", calls: [READ_A] },
        { thinking: "So.", calls: [READ_A] },
      ],
      { headers: { "Anthropic-Beta": "mine" } },
    );
    const messages = [user("Edited."), ...answered(await reply())];
    messages.push(...answered(await reply({ messages })));
    await reply({ messages });
    expect(requests.map((request) => request.refused)).toEqual([
      undefined,
      "The block is bound to a different conversation",
      undefined,
      undefined,
    ]);
    expect(progress.filter((event) => event.type === "notice")).toHaveLength(1);
  });

  test("redacted thinking, and signed thinking without text, go back unchanged and in order", async () => {
    const blocks = [
      { type: "redacted_thinking", data: "abc" },
      { type: "thinking", thinking: "", signature: "sig" },
      { type: "tool_use", id: "t", name: "read", input: {} },
    ];
    const raw = [
      ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
      { type: "message_stop" },
    ]
      .map((event) => sse(event))
      .join("");
    const { reply, complete, requests } = await talk([{ raw }]);
    await complete({ messages: [user("hi"), ...answered(await reply())] });
    expect(requests[1].body.messages[1].content).toEqual(blocks);
  });

  test("an older model takes a prefill, and the answer includes it", async () => {
    const { reply, requests } = await talk([{ text: '"a":1}' }], {
      model: { provider: "anthropic", id: "claude-haiku-4-5" },
    });
    expect(textOf((await reply({ prefill: "{" })).content)).toBe('{"a":1}');
    expect(requests[0].body.messages.at(-1)).toEqual({ role: "assistant", content: [{ type: "text", text: "{" }] });
  });
});

test("Responses gets back its reasoning, ids and phase, and no ids once the reasoning is gone", async () => {
  const { reply, requests } = await scripted(
    [{ thinking: "Hm.", text: "Looking.", calls: [READ_A] }],
    RESPONSES.setup,
    RESPONSES.start,
  );
  const first = await reply();
  await reply({ messages: [user("hi"), ...answered(first)] });
  await reply({ messages: [user("hi"), ...answered({ ...first, content: first.content.slice(1) })] });
  const ids = requests.map(({ body }) => body.input.flatMap((item) => item.id?.split("_")[0] ?? []));
  expect(ids).toEqual([[], ["rs", "msg", "fc"], []]);
  expect(requests[2].body.input[2].phase).toBe("commentary");
});

test("Gemini gets each signature back on the part that carried it, and the text stays in one piece", async () => {
  const parts = [{ text: "One " }, { text: "two", thoughtSignature: "sig" }, { text: " three" }];
  const raw = sse({ candidates: [{ content: { parts }, finishReason: "STOP" }] });
  const { reply, complete, requests } = await scripted([{ raw }], GEMINI.setup, GEMINI.start);
  const first = await reply();
  await complete({ messages: [user("hi"), first, user("So?")] });
  expect(textOf(first.content)).toBe("One two three");
  expect(requests[1].body.contents[1].parts).toEqual(parts);
});
