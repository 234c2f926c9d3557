// `weft-agent/context`: the engine alone, for a loop of someone else's. All of it is released: see types/context.d.ts.

export { UsageError } from "../../parse/parse.ts";
export type { Explanation } from "../../report/explain.ts";
export { type Context, createContext, type Prepared } from "./context.ts";
export type { ContextOptions } from "./options.ts";
