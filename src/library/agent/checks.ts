import * as z from "zod/mini";
import type { PromptOptions } from "../../app/prompt/prepare.ts";
import type { SessionOptions } from "../../app/session/host.ts";
import { type AgentOptions, APPROVAL_MODES } from "../../app/settings/options.ts";
import { compactionSchema } from "../../app/settings/schema.ts";
import { CACHE_WARMING } from "../../context/budget.ts";
import { THINKING_LEVELS } from "../../model/model.ts";
import { aFunction, checkOptions } from "../../parse/check-options.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { ruleSchema } from "../../permissions/settings.ts";

// JavaScript callers get no type errors, so these checks report the same mistakes before anything starts.

const text = z.optional(z.string());
const name = z.optional(z.string().check(z.minLength(1)));
const flag = z.optional(z.boolean());
const files = z.optional(z.union([z.string(), z.array(z.string())], "must be the path of a file, or a list of paths"));
const size = z.int().check(z.minimum(1));
const price = z.number().check(z.minimum(0));

const provider = z.object({
  model: z.object({
    provider: z.string(),
    id: z.string(),
    contextWindow: size,
    maxOutputTokens: size,
    prices: z.object({ input: price, output: price, cacheRead: price, cacheWrite: price }),
  }),
  complete: aFunction(),
});

export function checkAgentOptions(options: unknown): void {
  const shape: Record<keyof AgentOptions, z.ZodMiniType> = {
    model: isRecord(options) && isRecord(options.model) ? provider : name,
    baseUrl: name,
    local: flag,
    contextWindow: z.optional(size),
    thinking: z.optional(z.enum(THINKING_LEVELS)),
    workspace: name,
    additionalDirectories: z.optional(z.array(z.string())),
    systemPrompt: text,
    appendSystemPrompt: text,
    instructions: text,
    workspaceDescription: text,
    prependWorkspaceInstructions: flag,
    contextFiles: flag,
    skillDirectories: z.optional(z.array(z.string())),
    tools: z.optional(z.array(z.looseObject({ name: z.string(), readOnly: flag }))),
    mcpServers: z.optional(z.record(z.string(), z.looseObject({}))),
    mcpConfig: files,
    compaction: z.optional(z.strictObject(compactionSchema.shape)),
    cacheWarming: z.optional(z.enum(CACHE_WARMING)),
    maxSteps: z.optional(size),
    maxCost: z.optional(z.number().check(z.positive())),
    approve: z.optional(aFunction()),
    approval: z.optional(z.enum(APPROVAL_MODES)),
    allow: z.optional(z.array(ruleSchema)),
    deny: z.optional(z.array(ruleSchema)),
    sandbox: flag,
    readOnly: flag,
    plan: flag,
    allowOutsideWorkspace: flag,
    trust: flag,
    settings: files,
    store: z.optional(z.looseObject({})),
    env: z.optional(z.looseObject({})),
  };
  checkOptions("createAgent", shape, options);
}

export function checkSessionOptions(options: unknown): void {
  const resume = z.optional(z.union([z.literal(true), z.string().check(z.minLength(1))], "must be an id or true"));
  const shape: Record<keyof SessionOptions, z.ZodMiniType> = { resume, fork: name, save: flag };
  checkOptions("session", shape, options);
}

export function checkPromptOptions(options: unknown): void {
  const shape: Record<keyof PromptOptions, z.ZodMiniType> = {
    schema: z.optional(z.custom((value) => isRecord(value) || typeof value === "function", "must be a schema")),
    prefill: text,
    untrusted: flag,
    signal: z.optional(z.custom((value) => value instanceof AbortSignal, "must be an AbortSignal")),
  };
  checkOptions("prompt", shape, options);
}

const blocks = z.array(
  z.discriminatedUnion(
    "type",
    [
      z.object({ type: z.literal("text"), text: z.string() }),
      z.object({ type: z.literal("image"), data: z.string(), mimeType: z.string() }),
      z.object({ type: z.literal("attachment"), source: z.string(), text: z.string() }),
    ],
    "must be text, image or attachment",
  ),
);

export function checkInput(input: unknown): void {
  if (typeof input === "string") return;
  if (!Array.isArray(input)) throw new UsageError("A prompt is a string, or a list of blocks");
  const parsed = parse(blocks, input);
  if ("problems" in parsed) throw new UsageError(`In the prompt's blocks, ${parsed.problems[0]?.message}`);
}
