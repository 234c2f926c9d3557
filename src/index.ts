// `weft-agent`. Whatever is exported here, or can be reached from its types, is released: see types/index.d.ts.

export type { Extension, ExtensionFactory } from "./app/extensions/api.ts";
export type { CustomTool } from "./app/extensions/tool.ts";
export type { Input } from "./app/input.ts";
export { type Agent, createAgent, defineTool, fileStore, type Session, type Store } from "./app/library/agent.ts";
export type { Run } from "./app/library/run.ts";
export type { AgentOptions } from "./app/options.ts";
export type { PromptOptions, Result } from "./app/prompting.ts";
export type { Explanation } from "./context/explain.ts";
export type { Event } from "./loop/events.ts";
export type { Answer, Question } from "./loop/guard.ts";
export { UsageError } from "./model/parse.ts";
export type { Provider } from "./model/provider.ts";
