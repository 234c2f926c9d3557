import * as z from "zod/mini";
import type { Tally } from "../log/facts.ts";
import type { Blobs } from "../log/store.ts";
import type { Content, ToolCall, ToolDetails } from "../model/messages.ts";
import type { ToolSchema } from "../model/provider.ts";
import type { Dollars, Usage } from "../model/usage.ts";
import { fromJson } from "../parse/fields.ts";
import type { JsonSchema } from "../parse/json-schema.ts";
import { type Parsed, parse } from "../parse/parse.ts";
import { unknownArguments } from "../parse/unknown-arguments.ts";
import type { AskUser } from "./ask.ts";

/** A file's text before and after a call; null where there is no file. */
export type Change = { path: string; before: string | null; after: string | null };

/** What a call will touch, known before it runs. Permissions judge it, and calls are scheduled by it. */
export type Intent = {
  /**
   * `read` and `search` change nothing. `edit` changes only `writes`. `execute` runs `command`. `think` touches only
   * weft's own state. `other` may do anything.
   */
  kind: "read" | "search" | "edit" | "execute" | "think" | "other";
  /** One line for people: `read src/app.ts`. */
  title: string;
  /** Absolute paths of files or folders. */
  reads?: string[];
  writes?: string[];
  command?: string;
  /** The model asks to run `command` outside the sandbox. */
  unsandboxed?: boolean;
  /** `command` is input for a process that is running, with the rights that it started with. */
  isInput?: boolean;
  /** A `think` call whose subagents, or their hooks, may change the workspace. */
  mayChange?: boolean;
  /** The name that rules match, when it is not the tool's own: an MCP tool called through another. */
  name?: string;
  /** What an `edit` would do, for whoever is asked to approve it. It rejects if the call would fail. */
  preview?(): Promise<Change[]>;
};

export type ToolContext = {
  callId: string;
  signal: AbortSignal;
  /** The session's state, with every earlier result of this batch in it. */
  tally: Readonly<Tally>;
  /** The texts that the model has read or written since the last checkpoint. */
  seenTexts(): string[];
  /** The tokens that the result may take. The loop cuts what is over, but a tool knows better where to cut. */
  roomTokens: number;
  /** What the prompt may still spend, if it has a limit. */
  costLeft?: Dollars;
  blobs: Blobs;
  /** Shows output while the call runs. */
  onOutput(text: string): void;
  askUser: AskUser;
};

export type ToolOutput = { content: string | Content; isError?: boolean; details?: ToolDetails; usage?: Usage };

export type NormalisedCall = Pick<ToolCall, "name" | "arguments">;

/** An error thrown by `describe` or `run` goes back to the model as the call's result. */
export type Tool<Args = unknown> = ToolSchema & {
  /** An extension's path or `mcp:NAME`. Absent for a built-in tool. */
  source?: string;
  /** It can be called, but its schema is not sent. */
  hidden?: boolean;
  /** The call as extensions should check it: with repaired arguments, or as the call that it forwards to. */
  interpret?(input: Record<string, unknown>): NormalisedCall | Promise<NormalisedCall>;
  parse(input: Record<string, unknown>): Parsed<Args> | Promise<Parsed<Args>>;
  describe(args: Args): Intent;
  run(args: Args, context: ToolContext): Promise<ToolOutput>;
};

export type ToolDefinition<Args> = Omit<Tool<Args>, "parameters" | "interpret" | "parse"> & {
  schema: z.ZodMiniType<Args>;
  /** Rewrites other accepted spellings of the arguments, losing nothing, before they are checked. */
  repair?(input: Record<string, unknown>): Record<string, unknown>;
};

export function defineTool<Args>({ schema, repair, ...rest }: ToolDefinition<Args>): Tool<Args> {
  const parameters = jsonSchemaOf(schema);
  let declared: DeclaredTypes | undefined;
  function repaired(input: Record<string, unknown>): Record<string, unknown> {
    declared ??= declaredTypes.safeParse(parameters.properties).data ?? {};
    const typed = withDeclaredTypes(input, declared);
    return repair ? repair(typed) : typed;
  }
  return {
    ...rest,
    parameters,
    interpret: (input) => ({ name: rest.name, arguments: repaired(input) }),
    parse(input): Parsed<Args> {
      const args = repaired(input);
      const unknown = unknownArguments(parameters, args);
      const parsed = parse(schema, args);
      return unknown.length > 0 ? { problems: [...unknown, ...("problems" in parsed ? parsed.problems : [])] } : parsed;
    },
  };
}

/** Leaves out the keys that tell a model nothing, since every request pays for the schema. */
function jsonSchemaOf(schema: z.ZodMiniType): JsonSchema {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override({ jsonSchema }): void {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return parameters;
}

const declaredTypes = z.lazy(() =>
  z.record(z.string(), z.partial(z.object({ type: z.unknown(), enum: z.array(z.unknown()) }))),
);
type DeclaredTypes = z.infer<typeof declaredTypes>;

/** Some models send null or `""` for an argument that they mean to leave out, and lists or numbers as JSON text. */
function withDeclaredTypes(input: Record<string, unknown>, properties: DeclaredTypes): Record<string, unknown> {
  const pairs = Object.entries(input).flatMap(([key, value]): [string, unknown][] => {
    if (value === null) return [];
    const { type, enum: choices } = properties[key] ?? {};
    if (value === "" && (choices ? !choices.includes("") : type !== undefined && type !== "string")) return [];
    if (typeof value !== "string" || type === undefined || type === "string") return [[key, value]];
    const parsed = fromJson(value);
    return [[key, parsed === undefined ? value : parsed]];
  });
  return Object.fromEntries(pairs);
}
