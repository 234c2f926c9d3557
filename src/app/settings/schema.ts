import * as z from "zod/mini";
import { CACHE_WARMING } from "../../context/budget.ts";
import { COMPACTION_KEYS } from "../../context/compaction-schema.ts";
import { THINKING_LEVELS } from "../../model/model.ts";
import { permissionsSchema, sandboxSchema } from "../../permissions/settings.ts";
import { APPROVAL_MODES } from "./options.ts";

const count = z.int().check(z.minimum(0));
const name = z.string().check(z.minLength(1));

export const compactionSchema = z.partial(z.object({ ...COMPACTION_KEYS, model: name }));

/** `settings.json`. Where pi has a key, it has the same name here. */
export const settingsSchema = z.partial(
  z.object({
    $schema: z.string(),
    version: z.literal(1),
    defaultProvider: name,
    defaultModel: name,
    defaultThinkingLevel: z.enum(THINKING_LEVELS),
    retry: z.partial(
      z.object({
        enabled: z.boolean(),
        maxRetries: count,
        baseDelayMs: count,
        firstByteTimeoutMs: count,
        idleTimeoutMs: count,
      }),
    ),
    compaction: compactionSchema,
    cacheWarming: z.enum(CACHE_WARMING),
    history: z.boolean(),
    projectContext: z.boolean(),
    skillDirectories: z.array(name),
    extensions: z.array(name),
    embedding: z.partial(z.object({ model: name, baseUrl: name })),
    approval: z.enum(APPROVAL_MODES),
    /** `foreign/settings/hooks.ts` reads it, file by file. */
    hooks: z.unknown(),
    permissions: permissionsSchema,
    sandbox: sandboxSchema,
    otherAgents: z.partial(
      z.object({
        claudeCode: z.boolean(),
        codex: z.boolean(),
        cursor: z.boolean(),
        copilot: z.boolean(),
        gemini: z.boolean(),
      }),
    ),
    theme: name,
    quietStartup: z.boolean(),
    terminalTitle: z.boolean(),
    notifications: z.boolean(),
    notifyAfterSeconds: count,
    hideThinkingBlock: z.boolean(),
    showCacheMissNotices: z.boolean(),
  }),
);

export type Settings = z.infer<typeof settingsSchema>;
