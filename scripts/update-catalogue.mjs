// Writes src/providers/catalogue/table/table.json from two public catalogues, both under the MIT licence.
// Usage: node scripts/update-catalogue.mjs [VERSION of @earendil-works/pi-ai]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProvider } from "@pydantic/genai-prices";

const PI = `@earendil-works/pi-ai@${process.argv[2] ?? "1.10.0"}`;
/** Those that `resells` gives another vendor's entries are not here. */
const PROVIDERS = `anthropic openai google deepseek openrouter moonshotai zai xai meta mistral minimax minimax-cn xiaomi
  ant-ling groq cerebras together baseten fireworks nvidia vercel-ai-gateway opencode huggingface cloudflare-workers-ai
  cloudflare-ai-gateway`.split(/\s+/);
/** Models that neither catalogue has yet, with the one whose figures they share, by their vendor's pages. */
const SUCCESSORS = { "claude-sonnet-5-5": "claude-sonnet-5-6", "claude-opus-5-5": "claude-opus-5-6" };
/** Models whose price pi has wrong. */
const MISPRICED = ["gemini-2.5-pro"];
/** Models that pi has dropped, and that people still name. */
const OLDER = { anthropic: /^claude-(opus|sonnet)-4/, openai: /^(gpt-4\.1|gpt-5.*codex|o4-mini$)/ };
/** OpenAI advertises input and output together, and refuses input over these. */
const OPENAI_INPUT_LIMITS = { 400000: 272000, 1050000: 922000 };

function row({ id, contextWindow, maxTokens = 0, cost, input, reasoning }) {
  const window = (/(^|[/.])gpt-/.test(id) && OPENAI_INPUT_LIMITS[contextWindow]) || contextWindow;
  const prices = (tier) =>
    [tier.input, tier.output, tier.cacheRead, tier.cacheWrite].map((price = 0) => Number(price.toFixed(6)));
  const tiers = (cost.tiers ?? []).flatMap((tier) => [tier.inputTokensAbove, ...prices(tier)]);
  return [window, maxTokens, ...prices(cost), Number(input.includes("image")), Number(reasoning), ...tiers];
}

/** A price list of genai-prices, in pi's shape. */
function costOf(prices) {
  const at = (tokens) => {
    const price = (name) => {
      const listed = prices[`${name}_mtok`];
      return listed?.tiers?.findLast(({ start }) => start <= tokens)?.price ?? listed?.base ?? listed;
    };
    return {
      input: price("input"),
      output: price("output"),
      cacheRead: price("cache_read"),
      cacheWrite: price("cache_write"),
    };
  };
  const tiers = (prices.input_mtok?.tiers ?? []).map(({ start }) => ({ inputTokensAbove: start, ...at(start) }));
  return { ...at(0), tiers };
}

const isComing = ({ constraint }) => Date.parse(constraint?.start_date) > Date.now();
const currentCost = ({ prices }) =>
  costOf(Array.isArray(prices) ? prices.findLast((each) => !isComing(each)).prices : prices);
const priced = (provider, id) => findProvider({ providerId: provider })?.models.find((model) => model.id === id);

function corrected(provider, models) {
  return models.flatMap((model) => {
    if (provider === "google" && MISPRICED.includes(model.id))
      return { ...model, cost: currentCost(priced(provider, model.id)) };
    const id = model.id.replace(/claude-.*/, (name) => SUCCESSORS[name] ?? name);
    const succeeded = /^(anthropic|amazon-bedrock)$/.test(provider) && !models.some((other) => other.id === id);
    return succeeded ? [model, { ...model, id }] : model;
  });
}

/** The rows that will hold from announced dates. */
function changesOf(provider, models) {
  const dated = models.map((model) => {
    const coming = [priced(provider, model.id)?.prices ?? []].flat().filter(isComing);
    return [
      model.id,
      coming.map(({ constraint, prices }) => [constraint.start_date, row({ ...model, cost: costOf(prices) })]),
    ];
  });
  return dated.filter(([, rows]) => rows.length > 0).map(([id, rows]) => [id, Object.fromEntries(rows)]);
}

function piModels(folder, name) {
  const byApi = JSON.parse(readFileSync(join(folder, "package/dist/providers/data", `${name}.json`), "utf8"));
  const entries = Object.values(byApi).flatMap(Object.entries);
  return entries.filter(([key, model]) => key.startsWith("chat:") && model.cost.input >= 0).map(([, model]) => model);
}

function olderModels(provider) {
  const models = OLDER[provider] ? findProvider({ providerId: provider }).models : [];
  return models
    .filter(({ id }) => OLDER[provider].test(id))
    .map((model) => {
      const { id, context_window: contextWindow } = model;
      return { id, contextWindow, cost: currentCost(model), input: ["image"], reasoning: !id.startsWith("gpt-4") };
    });
}

/** Neither catalogue has DashScope's own prices. OpenRouter's for the same models stand in. */
function qwenModels(folder) {
  const routed = new Map(piModels(folder, "openrouter").map((model) => [model.id, model.cost]));
  const models = piModels(folder, "qwen-token-plan").filter(({ id }) => routed.has(`qwen/${id}`));
  return models.map((model) => ({ ...model, cost: routed.get(`qwen/${model.id}`) }));
}

const folder = mkdtempSync(join(tmpdir(), "weft-catalogue-"));
try {
  const archive = execFileSync("npm", ["pack", "--silent", PI], { cwd: folder, encoding: "utf8" }).trim();
  execFileSync("tar", ["-xzf", archive], { cwd: folder });
  const lists = Object.entries({
    ...Object.fromEntries(PROVIDERS.map((name) => [name, [...olderModels(name), ...piModels(folder, name)]])),
    dashscope: qwenModels(folder),
    chatgpt: piModels(folder, "openai-codex"),
    // A regional id takes the figures of the plain one.
    "amazon-bedrock": piModels(folder, "amazon-bedrock").filter(({ id }) =>
      /^(global\.)?(anthropic\.|openai\.gpt-\d)/.test(id),
    ),
  }).map(([provider, list]) => [provider, corrected(provider, list).sort((a, b) => a.id.localeCompare(b.id, "en"))]);
  const models = lists.map(([provider, list]) => [
    provider,
    Object.fromEntries(list.map((model) => [model.id, row(model)])),
  ]);
  const changes = lists.flatMap(([provider, list]) => {
    const dated = changesOf(provider, list);
    return dated.length > 0 ? [[provider, Object.fromEntries(dated)]] : [];
  });
  const path = "src/providers/catalogue/table/table.json";
  const sources = [`${PI} (MIT, Mario Zechner)`, "@pydantic/genai-prices (MIT, Pydantic Services Inc.)"];
  writeFileSync(
    path,
    JSON.stringify({ sources, changes: Object.fromEntries(changes), models: Object.fromEntries(models) }, null, 1),
  );
  execFileSync("npx", ["biome", "format", "--write", path]);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
