import { describe, expect, test } from "vitest";
import { textOf } from "../../../src/model/messages.ts";
import { chatStream } from "../../support/servers/chat.ts";
import { type Script, sse } from "../../support/servers/server.ts";
import { answered, client, READ, scripted, user } from "../calling.ts";
import { ANTHROPIC, CHAT, GEMINI, OLLAMA, RESPONSES } from "../formats.ts";

const once = { transport: { maxRetries: 0 } };
const quota = (quotaId: string, retryDelay: string) => ({
  error: {
    code: 429,
    message: "You exceeded your current quota, check your plan and billing.",
    status: "RESOURCE_EXHAUSTED",
    details: [{ violations: [{ quotaId }] }, { retryDelay }],
  },
});
const llama = {
  code: 400,
  type: "exceed_context_size_error",
  message: "the request exceeds the available context size",
  n_prompt_tokens: 5000,
  n_ctx: 4096,
};

test.each<[string, Script, object]>([
  [
    "OpenAI's overflow",
    {
      status: 400,
      message: "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
    },
    { kind: "overflow", window: 8192, inputTokens: 9000 },
  ],
  [
    "OpenAI's input limit",
    { status: 400, message: "Input tokens exceed the configured limit of 272,000 tokens." },
    { kind: "overflow", window: 272_000 },
  ],
  [
    "Anthropic's overflow",
    { status: 400, message: "prompt is too long: 210000 tokens > 200000 maximum" },
    { kind: "overflow", window: 200_000, inputTokens: 210_000 },
  ],
  [
    "Gemini's overflow",
    { status: 400, message: "The input token count (12) exceeds the maximum number of tokens allowed (10)." },
    { kind: "overflow", window: 10, inputTokens: 12 },
  ],
  [
    "llama.cpp's overflow as a 500",
    { status: 500, body: { error: llama } },
    { kind: "overflow", window: 4096, inputTokens: 5000 },
  ],
  [
    "llama.cpp's overflow inside a 200",
    { raw: `error: ${JSON.stringify(llama)}\n\n` },
    { kind: "overflow", window: 4096 },
  ],
  [
    "LM Studio's overflow in a stream",
    { raw: sse({ error: "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)" }, "error") },
    { kind: "overflow", window: 4096, inputTokens: 5000 },
  ],
  ["Ollama's overflow", { status: 500, body: { error: "no user query found in messages" } }, { kind: "overflow" }],
  [
    "an overflow that a gateway wrapped",
    {
      status: 400,
      body: {
        error: {
          message: "Provider returned error",
          metadata: { raw: '{"error":{"message":"prompt is too long: 3 tokens > 2 maximum"}}' },
        },
      },
    },
    { kind: "overflow", window: 2 },
  ],
  ["a 413", { status: 413, body: "<html><title>Too Large</title></html>" }, { kind: "images" }],
  [
    "a refused image",
    { status: 400, message: "messages.0.content.1.image.source: dimensions exceed 8000 pixels" },
    { kind: "images" },
  ],
  [
    "OpenAI's empty account",
    { status: 429, code: "insufficient_quota", message: "You exceeded your quota" },
    { kind: "no-credit" },
  ],
  [
    "Anthropic's spend limit",
    { status: 429, body: { error: { message: "No.", details: { error_code: "enforced_spend_limit_reached" } } } },
    { kind: "no-credit" },
  ],
  ["Anthropic's empty account", { status: 400, message: "Your credit balance is too low" }, { kind: "no-credit" }],
  ["Gemini's daily quota", { status: 429, body: quota("RequestsPerDay", "0.001s") }, { kind: "no-credit" }],
  ["Z.ai's overflow", { status: 400, code: "1261", message: "Prompt 超长" }, { kind: "overflow" }],
  ["Z.ai's spent plan", { status: 429, code: "1310", message: "Weekly Limit Exhausted" }, { kind: "no-credit" }],
  [
    "a plan's limit in words",
    { status: 429, message: "You've reached your weekly usage limit" },
    { kind: "no-credit" },
  ],
  ["a balance too small for any reply", { status: 402, message: "You can only afford 12" }, { kind: "no-credit" }],
  ...["bio_policy", "misalignment_policy_violation", "content_filter", "1301"].map((code): [string, Script, object] => [
    `the policy failure ${code}`,
    { raw: sse({ error: { code, message: "Flagged." } }) },
    { kind: "invalid", refused: true, message: expect.stringContaining(": Flagged. Reword") },
  ]),
  ["OpenRouter's moderation", { status: 403, message: "m requires moderation" }, { refused: true }],
  ["a 402", { status: 402, message: "Insufficient Balance" }, { kind: "no-credit" }],
  [
    "Gemini's bad key",
    { status: 400, message: "API key not valid." },
    { kind: "bad-key", message: expect.stringContaining("weft auth acme") },
  ],
  [
    "a template's error as a 500",
    { status: 500, message: "Jinja Exception: System message must be at the beginning." },
    { kind: "invalid" },
  ],
  [
    "a server without tool calling",
    { status: 400, message: '"auto" tool choice requires --enable-auto-tool-choice' },
    { message: expect.stringContaining("cannot call tools") },
  ],
  [
    "an unknown model",
    { status: 404, message: "No such model" },
    { kind: "invalid", message: expect.stringContaining("weft models") },
  ],
  [
    "a web page",
    { raw: "<!doctype html>\n<p>Welcome", headers: { "content-type": "text/html" } },
    { kind: "invalid", message: expect.stringContaining("base URL") },
  ],
  [
    "a redirect",
    { status: 308, headers: { location: "/v2" } },
    { kind: "invalid", message: expect.stringContaining("/v2") },
  ],
  ["a 500 that forbids a retry", { status: 500, headers: { "x-should-retry": "false" } }, { kind: "unavailable" }],
  [
    "a wait of hours",
    { status: 429, headers: { "retry-after": "7200" } },
    { message: expect.stringContaining("120 minutes") },
  ],
  [
    "a filtered reply",
    { raw: chatStream([], "content_filter") },
    { kind: "invalid", message: expect.stringContaining("filter") },
  ],
])("%s is sorted, told in words, and not tried again", async (_name, script, expected) => {
  const { failure, requests } = await scripted([script]);
  const result = await failure();
  expect(result).toMatchObject(expected);
  expect(result.message).toMatch(/^[^{}<]+\.$/);
  expect(requests).toHaveLength(1);
});

test.each([
  [
    "a 429 that speaks of tokens",
    CHAT,
    { status: 429, message: "Too many tokens: the prompt is too long for your rate" },
  ],
  ["a 529", ANTHROPIC, { status: 529, message: "Overloaded" }],
  ["a 402 with a time to come back", CHAT, { status: 402, headers: { "retry-after": "0" } }],
  ["a 400 that asks for a retry", CHAT, { status: 400, headers: { "x-should-retry": "true" } }],
  ["Gemini's quota for a minute", GEMINI, { status: 429, body: quota("RequestsPerMinute", "0.001s") }],
  [
    "an error chunk",
    CHAT,
    { raw: sse({ error: { message: "Upstream died" }, choices: [{ finish_reason: "error" }] }) },
  ],
  ["a damaged chunk", CHAT, { raw: `data: {"choices":[{"del\n\n${chatStream([{ content: "x" }], "stop")}` }],
  ["[DONE] without a finish", CHAT, { raw: `${chatStream([{ content: "x" }])}data: [DONE]\n\n` }],
  ["Anthropic's error event", ANTHROPIC, { raw: sse({ type: "error", error: { type: "overloaded_error" } }, "error") }],
  [
    "a failed response",
    RESPONSES,
    { raw: sse({ type: "response.failed", response: { error: { code: "server_error" } } }) },
  ],
  ["a malformed call", GEMINI, { raw: sse({ candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] }) }],
  ["an error without framing", GEMINI, { raw: JSON.stringify({ error: { code: 503, message: "Busy" } }, null, 2) }],
  ["an error line", OLLAMA, { raw: '{"error":"runner stopped"}\n' }],
])("%s is tried again", async (_name, format, script) => {
  const { reply, requests } = await scripted([script], format.setup, format.start);
  expect(textOf((await reply()).content)).toBe("Done.");
  expect(requests).toHaveLength(2);
});

test.each<[Script, number, number]>([
  [{ status: 429, headers: { "retry-after": "4" } }, 4000, 4000],
  [{ status: 429, headers: { "retry-after": "4", "retry-after-ms": "3500" } }, 3500, 3500],
  [{ status: 503, headers: { "retry-after": new Date(Date.now() + 280_000).toUTCString() } }, 10_000, 280_000],
  [{ status: 429, body: quota("PerMinute", "45.8s") }, 45_800, 45_800],
])("the wait is the one that the server asks for, and cancelling ends it (%#)", async (script, least, most) => {
  const { complete, progress, requests } = await scripted([script]);
  const cancel = new AbortController();
  const reply = complete({}, cancel.signal);
  await expect.poll(() => progress, { timeout: 20_000 }).toHaveLength(1);
  cancel.abort();
  expect(await reply).toMatchObject({ message: { stopReason: "aborted", content: [] } });
  expect(progress[0].delayMs).toBeGreaterThanOrEqual(least);
  expect(progress[0].delayMs).toBeLessThanOrEqual(most);
  expect(requests).toHaveLength(1);
});

test("retries end, and a summary's end as soon as they would be slow", async () => {
  const turn = await scripted(Array(9).fill({ status: 500, message: "Down" }), { transport: { maxRetries: 3 } });
  expect(await turn.failure()).toMatchObject({ kind: "unavailable", message: expect.stringContaining("Down") });
  const summary = await scripted([{ status: 500 }, { status: 429, headers: { "retry-after": "3" } }]);
  expect((await summary.failure({ purpose: "summary" })).kind).toBe("unavailable");
  expect([turn.requests.length, summary.requests.length]).toEqual([4, 2]);
});

test("no message holds a key or an escape sequence, even if the server repeats them", async () => {
  const message = "\x1b[31mBad key sk-0123456789 and token t0ps3cret-token";
  const { failure } = await scripted([{ status: 401, message }], {
    apiKey: "sk-0123456789",
    headers: { "X-Auth": "Token t0ps3cret-token" },
  });
  expect((await failure()).message).toContain(": Bad key [key] and token [key].");
});

test("a key with a line break, a bad address and a stopped server each get their remedy", async () => {
  const { failure, server } = await scripted([], { apiKey: "sk-01234\n56789" });
  expect(await failure()).toMatchObject({ kind: "bad-key", message: expect.not.stringContaining("01234") });
  expect((await client("localhost:8080").failure()).message).toContain("must be an address like");
  expect((await client(server.url.replace("http", "https")).failure()).message).toContain("another protocol");
  await server.close();
  expect((await client(server.url, once).failure()).message).toContain("that the server is running");
});

describe("an output allowance that is too large is lowered", () => {
  const window = "maximum context length is 8000 tokens";
  test.each([
    [
      "DeepSeek",
      `${window}. However, you requested 11000 tokens (3000 in the messages, 8000 in the completion).`,
      5000,
    ],
    [
      "OpenRouter",
      `${window}. However, you requested about 11000 tokens (2500 of text input, 500 of tool input, 8000 in the output).`,
      5000,
    ],
    [
      "vLLM",
      `${window}. However, you requested 8000 output tokens and your prompt contains at least 1 input tokens`,
      4000,
    ],
    ["Anthropic", "input length and `max_tokens` exceed context limit: 3000 + 8000 > 8000", 5000],
    ["a model's own limit", "max_tokens is too large: 8000. This model supports at most 4096 completion tokens", 4096],
  ])("for %s", async (_name, message, lowered) => {
    const { reply, requests } = await scripted([{ status: 400, message }], once);
    await reply();
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([8000, lowered]);
  });

  test("but not to a size that no answer fits", async () => {
    const { failure } = await scripted([
      {
        status: 400,
        message: `${window}. However, you requested 15900 tokens (7900 in the messages, 8000 in the completion).`,
      },
    ]);
    expect(await failure()).toMatchObject({ kind: "overflow", inputTokens: 7900 });
  });
});

test.each([
  ["Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens", {}],
  ["Unknown field stream_options", "stream_options", {}],
  ["Unrecognized request argument: reasoning_effort", "reasoning_effort", { thinking: "low" as const }],
  [
    "Reasoning is mandatory for this endpoint and cannot be disabled.",
    "reasoning_effort",
    { thinking: "off" as const },
  ],
  ["response_format is unavailable", "response_format", { tools: [], outputSchema: { type: "object" } }],
])("an option that the server refuses is left out from then on: %s", async (message, field, request) => {
  const { reply, requests } = await scripted([{ status: 400, message }], once);
  await reply(request);
  await reply(request);
  expect(requests.map(({ body }) => field in body)).toEqual([true, false, false]);
});

test("a model that calls tools only without reasoning is told so, though no level was chosen", async () => {
  const message = "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.";
  const { reply, requests, progress } = await scripted([{ status: 400, message }], once);
  await reply();
  await reply({ thinking: "high" });
  expect(requests.map(({ body }) => body.reasoning_effort)).toEqual([undefined, "none", "none"]);
  expect(progress).toContainEqual(expect.objectContaining({ text: expect.stringContaining("openai-responses") }));
});

test("an account that may not have summaries of reasoning still reasons", async () => {
  const message = "Your organization must be verified to generate reasoning summaries.";
  const { reply, requests } = await scripted([{ status: 400, message }], RESPONSES.setup, RESPONSES.start);
  await reply({ thinking: "high" });
  expect(requests.map(({ body }) => body.reasoning)).toEqual([{ effort: "high", summary: "auto" }, { effort: "high" }]);
});

test("when a schema is refused and no tool is named, those of MCP servers are set aside", async () => {
  const message = "Invalid request: tools.function.parameters is not a valid moonshot flavored json schema";
  const { reply, requests } = await scripted([{ status: 400, message }], once);
  await reply({ tools: [READ, { ...READ, name: "mcp" }, { ...READ, name: "mcp__a__b" }] });
  expect(requests[1].body.tools.map((tool) => tool.function.name)).toEqual(["read", "mcp"]);
});

test("a server that refuses its own reasoning, or the user after a result, gets neither again", async () => {
  const { reply, requests } = await scripted(
    [
      { thinking: "Hm.", calls: [{ name: "read", arguments: {} }] },
      { status: 400, message: "'messages.2' : property 'reasoning_content' is unsupported" },
      { status: 400, message: "Unexpected role 'user' after role 'tool'" },
    ],
    once,
  );
  await reply({ messages: [user("hi"), ...answered(await reply()), user("and?")] });
  expect(requests.slice(1).map(({ text }) => text.includes("Hm."))).toEqual([true, false, false]);
  expect(requests[3].body.messages.map(({ role }) => role).slice(3)).toEqual(["tool", "assistant", "user"]);
});

test("a tool whose schema is refused, or is too large, is left out and reported, and the others work", async () => {
  const level = (n: number) => ({ properties: { a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } } });
  const huge = {
    name: "huge",
    description: "",
    parameters: { ...level(-1), $defs: Object.fromEntries(Array.from({ length: 25 }, (_, n) => [n, level(n)])) },
  };
  const tools = [huge, { ...READ, name: "draw_image" }, READ];
  const { reply, complete, requests } = await scripted([
    { status: 400, message: "Invalid schema for function 'draw_image'" },
  ]);
  const { omitted } = await complete({ tools });
  await reply({ tools });
  expect(requests.map(({ body }) => body.tools.map((tool) => tool.function.name))).toEqual([
    ["draw_image", "read"],
    ["read"],
    ["read"],
  ]);
  expect(omitted).toEqual([
    { kind: "tool", name: "huge", reason: "its schema has over 20000 parts" },
    { kind: "tool", name: "draw_image", reason: "the server refused its schema" },
  ]);
});

test("a prefill that a thinking template refuses with a 500 becomes an instruction", async () => {
  const message = "Assistant response prefill is incompatible with enable_thinking.";
  const { reply, requests } = await scripted([{ status: 500, message }], { server: "llama.cpp", reasoning: false });
  expect(textOf((await reply({ prefill: "{" })).content)).toBe("Done.");
  expect(requests.map(({ body }) => body.messages.at(-1).role)).toEqual(["assistant", "user"]);
});

test("a refused reply is discarded with its calls, and is still paid for", async () => {
  const blocks = [
    { type: "text", text: "Writing." },
    { type: "tool_use", id: "t", name: "read", input: {} },
  ];
  const events = [
    { type: "message_start", message: { usage: { input_tokens: 100 } } },
    ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
    { type: "message_delta", delta: { stop_reason: "refusal", stop_details: { explanation: "Not that." } } },
    { type: "message_stop" },
  ];
  const raw = events.map((event) => sse(event)).join("");
  const { complete, requests } = await scripted([{ raw }], ANTHROPIC.setup, ANTHROPIC.start);
  expect(await complete()).toEqual({
    failure: { kind: "invalid", refused: true, message: expect.stringContaining(": Not that. Reword") },
    discarded: expect.objectContaining({ input: 100 }),
  });
  expect(requests).toHaveLength(1);
});

test("a small balance lowers the output limit of that request alone, with one warning", async () => {
  const poor = (limit) => ({ status: 402, message: `You requested up to 8000 tokens, but can only afford ${limit}.` });
  const { reply, requests, progress } = await scripted([poor(3000), { text: "a" }, poor(2000)], once);
  for (let turn = 0; turn < 3; turn++) await reply();
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([8000, 3000, 8000, 2000, 8000]);
  expect(progress.filter(({ type }) => type === "notice")).toHaveLength(1);
});

test.each([
  [RESPONSES, "Unknown parameter: 'prompt_cache_key'.", '"prompt_cache_key"'],
  [RESPONSES, "Unknown parameter: 'input[0].content[0].prompt_cache_breakpoint'.", "prompt_cache_breakpoint"],
  [RESPONSES, "Unsupported parameter: max_output_tokens", "max_output_tokens"],
  [RESPONSES, "Unrecognized request argument supplied: include", '"include"'],
  [RESPONSES, "Encrypted content is not supported with this model.", '"include"'],
  [RESPONSES, "Unsupported parameter: 'reasoning' is not supported with this model.", '"reasoning"'],
  [ANTHROPIC, "thinking.adaptive.display: Extra inputs are not permitted", '"display"'],
  [ANTHROPIC, "thinking: Extra inputs are not permitted", '"thinking"'],
])("a gateway that refuses an optional field is not sent it again (%#)", async (format, message, field) => {
  const { reply, requests } = await scripted([{ status: 400, message }], { ...format.setup, ...once }, format.start);
  await reply();
  await reply();
  expect(requests.map(({ raw }) => raw.includes(field))).toEqual([true, false, false]);
});

test("a gateway that does not know store is asked without it", async () => {
  const body = { detail: [{ loc: ["body", "store"], msg: "Extra inputs are not permitted" }] };
  const { complete, requests } = await scripted([{ status: 422, body }], RESPONSES.setup, RESPONSES.start);
  await complete();
  expect(requests.map(({ body }) => body.store)).toEqual([false, undefined]);
});

test("a gateway without the Responses API is spoken to in Chat Completions, with one warning", async () => {
  const setup = { ...RESPONSES.setup, fallbackApi: "openai-completions" as const };
  const { reply, requests, progress } = await scripted([], setup);
  expect([(await reply()).api, (await reply()).api]).toEqual(["openai-completions", "openai-completions"]);
  expect([requests.length, progress.filter(({ type }) => type === "notice").length]).toEqual([2, 1]);
});
