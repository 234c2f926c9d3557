import { expect, test } from "vitest";
import { placesOf } from "../../src/app/settings/places.ts";
import { addUsage, priceUsage, usageSince } from "../../src/model/usage.ts";
import { lookUpModel } from "../../src/providers/catalogue/choose.ts";
import { code } from "../support/agent.ts";
import { scratch } from "../support/scratch.ts";
import { client, PRICES, type Setup, scripted, user } from "./calling.ts";
import { ANTHROPIC, RESPONSES } from "./formats.ts";

const messages = [user(code("long", 200))];

test("writes for an hour cost twice the input price, and add up apart", () => {
  const usage = priceUsage({ input: 0, output: 0, cacheRead: 0, cacheWrite: 3e6, cacheWrite1h: 1e6 }, PRICES);
  expect(usage.cost.total).toBe(2 * 1.25 + 2);
  expect(addUsage(usage, usage).cacheWrite1h).toBe(2e6);
  expect(usageSince(usage, usage)).not.toHaveProperty("cacheWrite1h");
});

test("every marker of a request asks for the same lifetime, and its writes are priced by it", async () => {
  const { reply, requests } = await scripted([{ text: "a" }], ANTHROPIC.setup, ANTHROPIC.start);
  const { usage } = await reply({ messages, cacheSeconds: 3600 });
  expect(requests[0].raw.match(/"cache_control":\{.*?\}/g)).toEqual(
    Array(2).fill('"cache_control":{"type":"ephemeral","ttl":"1h"}'),
  );
  expect(usage.cacheWrite).toBeGreaterThan(2000);
  expect(usage.cost.cacheWrite).toBeCloseTo((usage.cacheWrite * 2) / 1e6, 9);
});

test.each([ANTHROPIC, RESPONSES])(
  "$name: a refresh differs only in its output limit and its header",
  async (format) => {
    const { reply, requests } = await scripted(
      [{ text: "a" }, { text: "a", length: true }],
      format.setup,
      format.start,
    );
    await reply({ messages, thinking: "high" });
    const { usage } = await reply({ messages, thinking: "high", purpose: "warm", maxOutputTokens: 16 });
    expect(requests[1].raw).toBe(requests[0].raw.replace('tokens":8000', 'tokens":16'));
    expect(requests.map(({ headers }) => headers["x-request-purpose"])).toEqual([undefined, "warm"]);
    expect(usage.cacheRead).toBeGreaterThan(2000);
  },
);

test("a refused refresh changes nothing in later requests", async () => {
  const refusal = { status: 400, message: "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead." };
  const { reply, failure, requests } = await scripted([refusal, { text: "a" }]);
  await failure({ purpose: "warm", maxOutputTokens: 16 });
  await reply();
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([16, 8000]);
});

test.each<[Setup, string | undefined, number | undefined]>([
  [{ api: "anthropic-messages", model: { provider: "anthropic", id: "claude-opus-5-5" } }, "always", 3600],
  [{ api: "anthropic-messages", model: { provider: "anthropic", id: "claude-opus-4-5" } }, "without-thinking", 3600],
  [{ api: "anthropic-messages", model: { provider: "gateway", id: "claude-opus-5-5" } }, "always", undefined],
  [{ model: { provider: "openrouter", id: "anthropic/claude-opus-5.5" } }, "always", 3600],
  [{ reasoning: false, compat: { cacheControlFormat: "anthropic", supportsLongCacheRetention: true } }, "always", 3600],
  [{ server: "llama.cpp" }, undefined, undefined],
  [{ samplingParams: { max_tokens: 4000 } }, undefined, undefined],
])("an endpoint offers only the ways that work there: %j", (setup, refreshable, longCacheSeconds) => {
  const model = { cacheSeconds: 300, longCacheSeconds: 3600, refreshable: "always", ...setup.model } as const;
  expect(client("http://127.0.0.1", { ...setup, model }).provider.model).toMatchObject({
    refreshable,
    longCacheSeconds,
  });
});

test("promptCache in models.json gives the lifetimes, and a wrong one is named", async () => {
  const look = (promptCache: unknown) => {
    const providers = { acme: { baseUrl: "http://127.0.0.1", models: [{ id: "m", promptCache }] } };
    const HOME = scratch({ ".weft/models.json": JSON.stringify({ providers }) });
    return lookUpModel(placesOf({ env: { HOME } }), "acme/m");
  };
  expect(await look({ short: 600, long: 3600 })).toMatchObject({ cacheSeconds: 600, longCacheSeconds: 3600 });
  expect(await look(undefined)).not.toHaveProperty("refreshable");
  await expect(look({ short: "5m" })).rejects.toThrow(/models\.json:1: .*promptCache\.short/);
});

test("a gateway that refuses the hour, and then any marker, gets neither again", async () => {
  const refusals = ["cache_control.ephemeral.ttl", "cache_control"].map((field) => ({
    status: 400,
    message: `system.0.${field}: Extra inputs are not permitted`,
  }));
  const setup = { ...ANTHROPIC.setup, model: { ...ANTHROPIC.setup.model, longCacheSeconds: 3600 } };
  const { provider, reply, requests } = await scripted(refusals, setup, ANTHROPIC.start);
  expect(provider.model.longCacheSeconds).toBe(3600);
  for (const _ of ["first", "second"]) await reply({ messages, cacheSeconds: 3600 });
  expect(requests.map(({ body }) => body.system[0].cache_control)).toEqual([
    { type: "ephemeral", ttl: "1h" },
    { type: "ephemeral" },
    undefined,
    undefined,
  ]);
  expect(provider.model.longCacheSeconds).toBeUndefined();
});
