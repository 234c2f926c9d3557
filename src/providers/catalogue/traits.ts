import type { Model } from "../../model/model.ts";

type Traits = Pick<Model, "cacheSeconds" | "bindsReasoning" | "prefersPatch">;

/** The traits of a model's family and version, which hold under any provider. */
export function traitsOf(id: string): Traits {
  const claude = /claude-([a-z]+)-(\d+)(?:[.-](\d)(?!\d))?/.exec(id);
  if (claude) {
    const version = Number(`${claude[2]}.${claude[3] ?? 0}`);
    return { cacheSeconds: 300, bindsReasoning: version >= (claude[1] === "fable" ? 5.1 : 5.5) };
  }
  if (id.includes("claude-")) return { cacheSeconds: 300 };
  const gpt = /(?:^|\/)gpt-(\d(?:\.\d+)?)(?!\d)/.exec(id);
  if (!gpt) return {};
  const version = Number(gpt[1]);
  return { cacheSeconds: version >= 5.6 ? 1800 : 600, bindsReasoning: version >= 6.2, prefersPatch: version >= 5 };
}
