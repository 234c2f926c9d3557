// Writes src/providers/catalogue/table.json from two public catalogues, both under the MIT licence.
// Usage: node scripts/update-catalogue.mjs [VERSION of @earendil-works/pi-ai]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProvider } from "@pydantic/genai-prices";

const PI = `@earendil-works/pi-ai@${process.argv[2] ?? "1.10.0"}`;
const PROVIDERS = ["anthropic", "openai", "google", "deepseek", "openrouter", "moonshotai", "zai"];
/** Models that pi has dropped, and that people still name. */
const OLDER = { anthropic: /^claude-(opus|sonnet)-4/, openai: /^(gpt-4\.1|gpt-5.*codex|o4-mini$)/ };
/** OpenAI advertises input and output together, and refuses input over these. */
const OPENAI_INPUT_LIMITS = { 400000: 272000, 1050000: 922000 };

function row(id, { contextWindow, maxTokens = 0, cost, input, reasoning }) {
  const window = (/(^|\/)gpt-/.test(id) && OPENAI_INPUT_LIMITS[contextWindow]) || contextWindow;
  const prices = [cost.input, cost.output, cost.cacheRead, cost.cacheWrite].map((price = 0) =>
    Number(price.toFixed(6)),
  );
  return [id, [window, maxTokens, ...prices, Number(input.includes("image")), Number(reasoning)]];
}

function piModels(folder, name) {
  const byApi = JSON.parse(readFileSync(join(folder, "package/dist/providers/data", `${name}.json`), "utf8"));
  const entries = Object.values(byApi).flatMap(Object.entries);
  return entries.filter(([key, model]) => key.startsWith("chat:") && model.cost.input >= 0).map(([, model]) => model);
}

function olderModels(provider) {
  const models = findProvider({ providerId: provider }).models.filter(({ id }) => OLDER[provider]?.test(id));
  return models.map(({ id, context_window, prices }) => {
    const current = Array.isArray(prices) ? prices.at(-1).prices : prices;
    const price = (name) => current[`${name}_mtok`]?.base ?? current[`${name}_mtok`];
    const cost = {
      input: price("input"),
      output: price("output"),
      cacheRead: price("cache_read"),
      cacheWrite: price("cache_write"),
    };
    return { id, contextWindow: context_window, cost, input: ["image"], reasoning: !id.startsWith("gpt-4") };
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
  const lists = PROVIDERS.map((provider) => [provider, [...olderModels(provider), ...piModels(folder, provider)]]);
  const models = [...lists, ["dashscope", qwenModels(folder)]].map(([provider, list]) => [
    provider,
    Object.fromEntries(list.map((model) => row(model.id, model)).sort(([a], [b]) => a.localeCompare(b, "en"))),
  ]);
  const path = "src/providers/catalogue/table.json";
  const sources = [`${PI} (MIT, Mario Zechner)`, "@pydantic/genai-prices (MIT, Pydantic Services Inc.)"];
  writeFileSync(path, JSON.stringify({ sources, models: Object.fromEntries(models) }, null, 1));
  execFileSync("npx", ["biome", "format", "--write", path]);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
