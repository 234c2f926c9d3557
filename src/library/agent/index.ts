// `weft-agent`. Whatever is exported here, or can be reached from its types, is released: see types/index.d.ts.

export type { Extension, ExtensionFactory } from "../../app/extensions/api.ts";
export type { CustomTool } from "../../app/extensions/tool.ts";
export type { Result } from "../../app/prompt/answer.ts";
export type { Input } from "../../app/prompt/input.ts";
export type { PromptOptions } from "../../app/prompt/prepare.ts";
export type { AgentOptions } from "../../app/settings/options.ts";
export type { Event } from "../../loop/events.ts";
export type { Answer, Question } from "../../loop/guard.ts";
export type { Provider } from "../../model/provider.ts";
export { UsageError } from "../../parse/parse.ts";
export type { Explanation } from "../../report/explain.ts";
export { type Agent, createAgent, defineTool, fileStore, type Session, type Store } from "./agent.ts";
export type { Run } from "./run.ts";
