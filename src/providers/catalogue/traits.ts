import type { Model } from "../../model/model.ts";
import type { ModelSettings } from "./models-file.ts";

type Traits = Pick<Model, "cacheSeconds" | "longCacheSeconds" | "refreshable" | "bindsReasoning" | "prefersPatch">;

const CLAUDE_CACHE = { cacheSeconds: 300, longCacheSeconds: 3600 };

/** The traits of a model's family and version, which hold under any provider. `promptCache` overrides its lifetimes. */
export function traitsOf(id: string, promptCache: ModelSettings["promptCache"] = {}): Traits {
  const family = familyTraits(id);
  const { short: cacheSeconds = family.cacheSeconds, long: longCacheSeconds = family.longCacheSeconds } = promptCache;
  return cacheSeconds ? { refreshable: "always", ...family, cacheSeconds, longCacheSeconds } : family;
}

function familyTraits(id: string): Traits {
  const claude = /claude-([a-z]+)-(\d+)(?:[.-](\d)(?!\d))?/.exec(id);
  if (claude) {
    const version = Number(`${claude[2]}.${claude[3] ?? 0}`);
    const refreshable = version > 4.5 ? "always" : "without-thinking";
    return { ...CLAUDE_CACHE, refreshable, bindsReasoning: version >= (claude[1] === "fable" ? 5.1 : 5.5) };
  }
  if (id.includes("claude-")) return { ...CLAUDE_CACHE, refreshable: "without-thinking" };
  if (/kimi-k/.test(id)) return { cacheSeconds: 300 };
  const gpt = /(?:^|[/.])gpt-(\d(?:\.\d+)?)(?!\d)/.exec(id);
  if (!gpt) return {};
  const version = Number(gpt[1]);
  return { cacheSeconds: 1800, bindsReasoning: version >= 6.2, prefersPatch: version >= 5 };
}
