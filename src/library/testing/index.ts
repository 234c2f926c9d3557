// `weft-agent/testing`: a model and a store for tests that need no key, network or disk.

export { memoryStore } from "../../host/sessions/handle.ts";
export { type ScriptedProvider, type ScriptedStep, scriptedProvider } from "./scripted-provider.ts";
