import { expect, test } from "vitest";
import { priceUsage } from "../../../src/model/usage.ts";
import { lookUpModel, secretNames, secretValues } from "../../../src/providers/catalogue/choose.ts";
import { tableIds, tableSettings } from "../../../src/providers/catalogue/table/table.ts";
import { VENDORS } from "../../../src/providers/catalogue/vendor-list.ts";
import { chatStream } from "../../support/servers/chat.ts";
import { sse } from "../../support/servers/server.ts";
import { answered, foreign, scripted, user } from "../calling.ts";
import { ANTHROPIC, CHAT } from "../formats.ts";
import { chosen, HELLO, home, QUIETLY, serve } from "./setting.ts";

const ONCE = { maxRetries: 0 };

test("every vendor's default model is in the catalogue", () => {
  expect(VENDORS.filter(({ id, defaultModel }) => !tableIds(id).includes(defaultModel)).map(({ id }) => id)).toEqual(
    [],
  );
});

test.each<[string, string, Record<string, string>]>([
  ["openrouter", "/v1/messages", { authorization: "Bearer k", "x-session-id": "test" }],
  ["openrouter/moonshotai/kimi-k3", "/v1/chat/completions", { authorization: "Bearer k" }],
  ["vercel", "/v1/messages", { "x-api-key": "k" }],
  ["xai", "/v1/responses", { authorization: "Bearer k" }],
  ["opencode/gpt-6.2-sol", "/v1/responses", { "x-opencode-session": "test" }],
  ["cloudflare-ai-gateway", "/v1/messages", { "cf-aig-authorization": "Bearer k" }],
])("%s is asked at %s", async (name, path, headers) => {
  const { url, seen } = await serve({});
  const providers = Object.fromEntries(VENDORS.map(({ id }) => [id, { baseUrl: `${url}/v1`, apiKey: "k" }]));
  const { provider } = await chosen(home({ "models.json": { providers } }), { name, transport: ONCE });
  await provider.complete(HELLO, QUIETLY);
  expect(seen).toMatchObject([{ path, headers }]);
});

test("ANTHROPIC_AUTH_TOKEN goes to a gateway, never to Anthropic, and OPENAI_BASE_URL may have only Chat", async () => {
  const { url, seen } = await serve({});
  const token = { ANTHROPIC_AUTH_TOKEN: "the-gateway-token" };
  await expect(chosen(home({}, token), { name: "claude" })).rejects.toThrow("no key");
  const places = home({}, { ...token, ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: url });
  for (const name of [undefined, "openai"]) await (await chosen(places, { name })).provider.complete(HELLO, QUIETLY);
  expect(seen.map(({ path, headers }) => [path, headers.authorization])).toEqual([
    ["/v1/messages", "Bearer the-gateway-token"],
    ["/responses", undefined],
    ["/chat/completions", undefined],
  ]);
  expect(secretNames(places)).toContain("ANTHROPIC_AUTH_TOKEN");
});

test("ANTHROPIC_CUSTOM_HEADERS are sent and kept secret, and a line of another form is named", async () => {
  const { url, seen } = await serve({});
  const env = { ANTHROPIC_API_KEY: "k", ANTHROPIC_BASE_URL: url };
  const places = home({}, { ...env, ANTHROPIC_CUSTOM_HEADERS: "X-Team: a: b\r\nX-Gateway-Key:the-gateway-key\n" });
  const { provider, keys } = await chosen(places);
  await provider.complete(HELLO, QUIETLY);
  expect(seen[0].headers).toMatchObject({ "x-team": "a: b", "x-gateway-key": "the-gateway-key" });
  expect([...keys, ...secretNames(places)]).toEqual(
    expect.arrayContaining(["the-gateway-key", "ANTHROPIC_CUSTOM_HEADERS"]),
  );
  await expect(chosen(home({}, { ...env, ANTHROPIC_CUSTOM_HEADERS: "X-Team" }))).rejects.toThrow("Name: value");
});

test.each(["/openai/responses", "/openai/deployments/mine/chat/completions"])(
  "an address that is pasted from Azure's portal is the one asked: %s",
  async (path) => {
    const asked: unknown[] = [];
    const { url } = await serve({ [path]: (request, response) => asked.push(request.url) && response.end() });
    const env = { AZURE_OPENAI_API_KEY: "k", AZURE_OPENAI_ENDPOINT: `${url}${path}?api-version=preview` };
    await (await chosen(home({}, env), { name: "azure", transport: ONCE })).provider.complete(HELLO, QUIETLY);
    expect(asked).toEqual([`${path}?api-version=preview`]);
  },
);

test("a local server, its models and the user's own provider come before a lesser vendor of the same name", async () => {
  const ids = ["gpt-oss-120b", "mistral", "nvidia/nano"];
  const { url } = await serve({
    "/v1/models": { data: ids.map((id) => ({ id, owned_by: "vllm", max_model_len: 9000 })) },
  });
  const keys = { CEREBRAS_API_KEY: "k", HF_TOKEN: "a-token-for-the-hub" };
  const served = home({}, { ...keys, WEFT_LOCAL_SERVERS: url });
  for (const name of [undefined, ...ids]) {
    expect((await chosen(served, { name })).model).toMatchObject({ provider: "vllm", id: name ?? ids[0] });
    expect((await chosen(served, { name, baseUrl: url })).model).toMatchObject({ id: name ?? ids[0] });
  }
  expect((await chosen(home({}, keys))).model.provider).toBe("cerebras");
  await expect(chosen(home({}, { HF_TOKEN: "k" }))).rejects.toThrow("No model");
  expect([secretNames(served).includes("HF_TOKEN"), secretValues(served)]).toEqual([false, [keys.HF_TOKEN]]);

  const own = await serve({});
  const azure = { baseUrl: own.url, models: [{ id: "m", contextWindow: 9000 }] };
  await (await chosen(home({ "models.json": { providers: { azure } } }))).provider.complete(HELLO, QUIETLY);
  expect(own.seen.map(({ path }) => path)).toEqual(["/chat/completions"]);
});

test("Mistral gets call ids of nine characters", async () => {
  const { reply, requests } = await scripted([], { model: { provider: "mistral" } });
  const calls = ["toolu_1", "abcDEF123"].map((id) => ({ type: "toolCall" as const, id, name: "read", arguments: {} }));
  await reply({ messages: [user("hi"), ...answered(foreign(calls))] });
  expect(requests[0].body.messages[2].tool_calls.map(({ id }) => id)).toEqual([
    expect.stringMatching(/^[a-z\d]{9}$/),
    "abcDEF123",
  ]);
});

test.each([
  ["anthropic", "claude-sonnet-5-7", "claude-sonnet-5-6"],
  ["anthropic", "claude-haiku-6-20270301", "claude-haiku-5-5"],
  ["openai", "gpt-6.4-sol", "gpt-6.2-sol"],
  ["openai", "gpt-7-nova", "gpt-6.3-astra"],
  ["google", "gemini-3.9-flash-preview", "gemini-3.8-flash"],
  ["google", "gemini-3.5-pro", "gemini-3.1-pro-preview"],
  ["openrouter", "anthropic/claude-opus-5.6", "anthropic/claude-opus-5.5"],
  ["amazon-bedrock", "us.anthropic.claude-opus-6", "anthropic.claude-opus-5-6"],
  ["azure", "claude-opus-6", "claude-opus-5-6"],
  ["openai", "gpt-3.5-turbo", undefined],
  ["groq", "openai/gpt-oss-400b", undefined],
  ["openai", "constructor", undefined],
])("%s/%s borrows from %s", (provider, id, kin) => {
  expect(tableSettings(provider, id, 0)?.borrowedFrom).toBe(kin);
});

test("a borrowed price comes with a note, and an announced one holds from its day", async () => {
  const { model, warnings } = await chosen(home({}, { ANTHROPIC_API_KEY: "k" }), { name: "claude/claude-sonnet-6" });
  expect([model.prices.input, warnings]).toEqual([2, [expect.stringContaining("of claude-sonnet-5-6 are assumed")]]);
  const price = (time: string) => tableSettings("google-vertex", "gemini-3.8-flash", Date.parse(time))?.cost?.input;
  expect([price("2026-12-31T23:59Z"), price("2027-01-01T00:00Z")]).toEqual([0.75, 1.5]);
});

test("a prompt over a tier, cached or not, has the whole request priced there, unless the user gives a price", async () => {
  const cost = async (input: number, override = {}) => {
    const google = { modelOverrides: { "gemini-2.5-pro": override } };
    const model = await lookUpModel(home({ "models.json": { providers: { google } } }), "google/gemini-2.5-pro");
    return model && priceUsage({ input, output: 1000, cacheRead: 100_000, cacheWrite: 0 }, model.prices).cost.total;
  };
  expect(await cost(100_000)).toBeCloseTo(0.125 + 0.01 + 0.0125, 6);
  expect(await cost(200_000)).toBeCloseTo(0.5 + 0.015 + 0.025, 6);
  expect(await cost(200_000, { cost: { input: 1 } })).toBeCloseTo(0.2 + 0.01 + 0.0125, 6);
  const tiers = [{ inputTokensAbove: 250_000, input: 3 }];
  expect(await cost(200_000, { cost: { input: 1, tiers } })).toBeCloseTo(0.6 + 0.01 + 0.0125, 6);
});

test.each([
  [CHAT, { cost: 0.3 }, 0.3],
  [CHAT, { cost: 0 }, 0],
  [CHAT, { cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } }, 0.21],
  [CHAT, { cost: 0.01, is_byok: true }, 0.0015],
  [ANTHROPIC, { cost: 0.3 }, 0.3],
  [CHAT, { cost: 0 }, 0.0015, "office"],
])(
  "OpenRouter's own charge is the cost, and its parts add up to it (%#)",
  async (format, charge, total, provider = "openrouter") => {
    const usage = { prompt_tokens: 1000, completion_tokens: 100, output_tokens: 100, ...charge };
    const raw =
      format === CHAT
        ? sse({ usage }) + chatStream([{ content: "x" }], "stop")
        : sse({ type: "message_delta", usage }) + sse({ type: "message_stop" });
    const { cost } = (await (await scripted([{ raw }], { ...format.setup, model: { provider } }, format.start)).reply())
      .usage;
    expect(cost.total).toBeCloseTo(total, 9);
    expect(cost.input + cost.output + cost.cacheRead + cost.cacheWrite).toBeCloseTo(total, 9);
  },
);
