import { describe, expect, test } from "vitest";
import { UsageError } from "../../../src/parse/parse.ts";
import { chooseModel, listModels, lookUpModel } from "../../../src/providers/catalogue/choose.ts";
import { VENDORS } from "../../../src/providers/catalogue/vendor-list.ts";
import { chosen, HELLO, home, QUIETLY, serve } from "./setting.ts";

const COST = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

function declared(baseUrl: string, more = {}) {
  const models = [
    { id: "coder", contextWindow: 64_000, maxTokens: 8000, cost: COST },
    { id: "org/small", contextWindow: 8192 },
  ];
  return { providers: { mine: { baseUrl, api: "openai-completions", apiKey: "none", models, ...more } } };
}

test("a provider that the user has called local wins over the embedded model, for its own names", async () => {
  const places = home({ "models.json": { providers: { local: declared("https://example.test/v1").providers.mine } } });
  for (const [name, id, contextWindow] of [
    ["local", "coder", 64_000],
    ["local/coder", "coder", 64_000],
    ["local/org/small", "org/small", 8192],
  ] as const) {
    expect((await chosen(places, { name })).model).toMatchObject({ id, contextWindow });
    expect(await lookUpModel(places, name)).toMatchObject({ id, contextWindow });
  }
  expect((await lookUpModel(places, "local/Qwen/Qwen3-4B-GGUF"))?.id).toBe("Qwen/Qwen3-4B-GGUF");
});

describe("with a usual key", () => {
  test.each(VENDORS.filter(({ access, picked }) => !access && picked !== "never"))(
    "$id has a default model whose window and prices are known",
    async (vendor) => {
      const { model, warnings } = await chosen(home({}, { [vendor.keyVariables[0]]: "sk-0123456789abcdef" }));
      expect(model).toMatchObject({ provider: vendor.id, id: vendor.defaultModel });
      // NVIDIA's API is a free trial.
      expect(model.prices.input > 0).toBe(vendor.id !== "nvidia");
      expect(model.maxOutputTokens).toBeLessThan(model.contextWindow);
      expect(warnings).toEqual([]);
    },
  );

  const places = () =>
    home({}, { ANTHROPIC_API_KEY: "a", OPENAI_API_KEY: "b", OPENROUTER_API_KEY: "c", GEMINI_API_KEY: "d" });

  test.each([
    ["gemini", { provider: "google" }],
    ["Claude-Opus-5-5", { provider: "anthropic", id: "claude-opus-5-5", bindsReasoning: true, cacheSeconds: 300 }],
    ["anthropic/claude-sonnet-4-5-20250929", { contextWindow: 200_000, bindsReasoning: false, prices: COST }],
    ["openai/gpt-5", { contextWindow: 272_000, prefersPatch: true, bindsReasoning: false }],
    ["gpt-6.2-sol", { provider: "openai", bindsReasoning: true, cacheSeconds: 1800 }],
    ["openai/gpt-4o", { prefersPatch: false }],
    ["openrouter/anthropic/claude-sonnet-5.5", { id: "anthropic/claude-sonnet-5.5", bindsReasoning: true }],
  ])("%s is understood", async (name, expected) => {
    expect((await chosen(places(), { name })).model).toMatchObject(expected);
  });

  test.each([
    ["anthropic/claude-sonet-5-5", "anthropic/claude-sonnet-5-5"],
    ["anthropic/claude-sonnet-5.5", "anthropic/claude-sonnet-5-5"],
    ["antropic/claude-opus-5", "anthropic/claude-opus-5"],
    ["deepsek", "deepseek"],
  ])("%s is refused as a slip", async (name, meant) => {
    const choosing = chooseModel({ places: places(), name });
    await expect(choosing).rejects.toThrow(UsageError);
    await expect(choosing).rejects.toThrow(`Did you mean ${meant}?`);
  });

  test("a model of an unknown family works, with its assumptions stated", async () => {
    const { model, warnings } = await chosen(places(), { name: "anthropic/claude-ballad-7" });
    expect(model).toMatchObject({ id: "claude-ballad-7", contextWindow: 128_000, bindsReasoning: true });
    expect(warnings).toEqual([expect.stringContaining("128,000"), expect.stringContaining("--max-cost")]);
  });

  test("a vendor's gateway variable is followed, so that its key goes to no other host", async () => {
    const server = await serve({});
    const { provider } = await chosen(
      home({}, { MOONSHOT_API_KEY: "gateway-key", MOONSHOT_BASE_URL: `${server.url}/v1` }),
    );
    await provider.complete(HELLO, QUIETLY);
    expect(server.seen[0]).toMatchObject({
      path: "/v1/chat/completions",
      headers: { authorization: "Bearer gateway-key" },
    });
  });
});

test("with nothing set up, the message names each way to start", async () => {
  expect(await chooseModel({ places: home() })).toEqual({
    none: expect.stringMatching(/API_KEY.*weft auth.*Ollama.*--local/),
  });
});

test("a named model with no key says which to set", async () => {
  await expect(chooseModel({ places: home(), name: "deepseek" })).rejects.toThrow(
    "Set DEEPSEEK_API_KEY, or run weft auth deepseek",
  );
});

describe("models.json", () => {
  test("a model declared with its window comes first, and its server is asked nothing", async () => {
    const server = await serve({});
    const { model, warnings } = await chosen(home({ "models.json": declared(server.url) }, { OPENAI_API_KEY: "b" }));
    expect(model).toEqual({
      provider: "mine",
      id: "coder",
      contextWindow: 64_000,
      maxOutputTokens: 8000,
      images: false,
      prices: COST,
    });
    expect([warnings, server.seen]).toEqual([[], []]);
  });

  test.each(["mine/org/small", "org/small", "MINE/Org/Small"])("%s finds an id that holds a slash", async (name) => {
    const { model } = await chosen(home({ "models.json": declared("https://models.example/v1") }), { name });
    expect(model).toMatchObject({ provider: "mine", id: "org/small", maxOutputTokens: 2048 });
  });

  test("it may have comments, CRLF and UTF-16", async () => {
    const text = `\ufeff// 我的模型\n${JSON.stringify(declared("https://models.example/v1"), null, 2)}`.replaceAll(
      "\n",
      "\r\n",
    );
    expect((await chosen(home({ "models.json": Buffer.from(text, "utf16le") }))).model.id).toBe("coder");
  });

  test("it amends a built-in model, and --context-window has the last word", async () => {
    const modelOverrides = { "gpt-5": { contextWindow: 100_000, cost: { input: 9 } } };
    const places = home({ "models.json": { providers: { openai: { modelOverrides } } } }, { OPENAI_API_KEY: "b" });
    expect((await chosen(places, { name: "gpt-5" })).model).toMatchObject({
      contextWindow: 100_000,
      prices: { input: 9, output: 10 },
    });
    expect((await chosen(places, { name: "gpt-5", contextWindow: 50_000 })).model.contextWindow).toBe(50_000);
  });

  test("a provider whose variable is unset is passed over, and named if nothing else is left", async () => {
    const files = { "models.json": declared("https://models.example/v1", { apiKey: "$MY_KEY" }) };
    expect((await chosen(home(files, { OPENAI_API_KEY: "b" }))).model.provider).toBe("openai");
    expect(await chooseModel({ places: home(files) })).toEqual({ none: expect.stringContaining("MY_KEY") });
  });

  test.each([
    ['{\n"providers": {\n"a": }\n}', /models\.json:3: this is not valid JSON/],
    [
      '{"providers": {"a": {"models": [\n{"id": "m",\n"contextWindow": "8k"}]}}}',
      /models\.json:3: .*contextWindow must be/,
    ],
    [
      '{"providers": {"a": {"baseUrl": "https://a.example",\n"api": "openai-completion", "models": [{"id": "m"}]}}}',
      /models\.json:2: .*Did you mean openai-completions/,
    ],
    ['{"providers": {\n"a": {"models": [{"id": "m"}]}}}', /models\.json:2: providers\.a\.baseUrl is missing/],
    ['{"models": []}', /models\.json:1: providers is missing/],
  ])("a mistake names its file and line: %j", async (text, message) => {
    await expect(chooseModel({ places: home({ "models.json": text }) })).rejects.toThrow(message);
  });

  test("a provider that only pi speaks does not spoil the others", async () => {
    const other = { baseUrl: "https://b.example", api: "bedrock-converse-stream", models: [{ id: "b" }] };
    const providers = { ...declared("https://models.example/v1").providers, other };
    expect((await chosen(home({ "models.json": { providers } }))).model.id).toBe("coder");
  });
});

test("a model is looked up with no key", async () => {
  const places = home({ "models.json": declared("https://models.example/v1", { apiKey: "!exit 1" }) });
  expect(await lookUpModel(places, "claude-haiku-4-5")).toMatchObject({
    provider: "anthropic",
    contextWindow: 200_000,
  });
  expect(await lookUpModel(places)).toMatchObject({ id: "coder" });
  expect(await lookUpModel(places, "ollama/unheard-of")).toBeUndefined();
  expect(await lookUpModel(places, "anthropic/claude-sonet-5-5")).toBeUndefined();
});

test("the list says what can be used, and why", async () => {
  const server = await serve({ "/v1/models": { data: [{ id: "m", owned_by: "vllm", max_model_len: 9000 }] } });
  const files = {
    "models.json": declared("https://models.example/v1"),
    "auth.json": { zai: { type: "api_key", key: "z" } },
  };
  const rows = await listModels(home(files, { DEEPSEEK_API_KEY: "d", WEFT_LOCAL_SERVERS: server.url }));
  const reasons = Object.fromEntries(rows.map(({ name, usable, reason }) => [name, `${usable}: ${reason}`]));
  expect(reasons).toMatchObject({
    "mine/coder": "true: declared in models.json",
    "deepseek/deepseek-flash": "true: key in DEEPSEEK_API_KEY",
    "zai/glm-5.3": "true: key in auth.json",
    "vllm/m": `true: served at ${new URL(server.url).host}`,
    "anthropic/claude-sonnet-5-5": "false: needs ANTHROPIC_API_KEY, or weft auth anthropic",
  });
  expect(rows.filter(({ name }) => name.startsWith("local/"))).toHaveLength(1);
});
