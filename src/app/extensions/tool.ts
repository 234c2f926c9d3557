import { unlessAborted } from "../../host/async.ts";
import type { Intent, Tool, ToolOutput } from "../../loop/tool.ts";
import { compileSchema, type Schema } from "../../parse/compile-schema.ts";
import { UsageError } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/strings.ts";

/** A tool from an extension or a program. */
export type CustomTool<Args = unknown> = {
  name: string;
  description: string;
  /** It must describe an object. Without one, the tool takes no arguments. */
  schema?: Schema<Args>;
  /** It changes nothing, so it needs no approval, may run beside other calls, and is allowed in read-only mode. */
  readOnly?: boolean;
  /** A string goes to the model as it is, and any other value as JSON. So does the message of an error it throws. */
  run(args: Args, context: { signal: AbortSignal }): unknown;
};

/** The `source` of tools that a program passed in. */
export const PROGRAM = "the program";

/** Throws a `UsageError` for a tool that a provider would refuse. */
export function toTool(custom: CustomTool, source: string): Tool {
  const { name, description } = custom;
  if (typeof name !== "string" || !/^[A-Za-z_][\w-]{0,63}$/.test(name)) {
    throw new UsageError(`The tool name "${name}" must be 1 to 64 letters, digits, _ or -, and start with a letter`);
  }
  if (typeof description !== "string" || typeof custom.run !== "function") {
    throw new UsageError(`The tool ${name} needs a description and a run function`);
  }
  const { jsonSchema, parse } = compileSchema(custom.schema ?? { type: "object" }, `The schema of the tool ${name}`);
  if (jsonSchema.type !== "object") throw new UsageError(`The schema of the tool ${name} must have the type "object"`);
  return {
    name,
    description,
    parameters: { ...jsonSchema, properties: jsonSchema.properties ?? {} },
    source,
    parse,
    describe(args: unknown): Intent {
      return { kind: custom.readOnly ? "read" : "other", title: oneLine(printable(`${name} ${toJson(args)}`), 300) };
    },
    async run(args, { signal }): Promise<ToolOutput> {
      const result = await unlessAborted(signal, async () => custom.run(args, { signal }));
      return { content: (typeof result === "string" ? result : toJson(result)) || "(no output)" };
    },
  };
}

function toJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) => (typeof inner === "bigint" ? String(inner) : inner)) ?? "";
}
