// `weft-agent/context`: the context engine alone, for the caller's own loop. It is released: see types/context.d.ts.

export { UsageError } from "../../parse/parse.ts";
export type { Explanation } from "../../report/explain.ts";
export { type Context, createContext, type Prepared } from "./context.ts";
export type { ContextOptions } from "./options.ts";
