// `weft-agent/context`: the engine alone, for a loop of someone else's. All of it is released: see types/context.d.ts.

export type { Explanation } from "../context/explain.ts";
export { UsageError } from "../model/parse.ts";
export { type Context, createContext, type Prepared } from "./context.ts";
export type { ContextOptions } from "./options.ts";
