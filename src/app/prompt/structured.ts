import { extname } from "node:path";
import { ANSWER } from "../../context/wording.ts";
import { readJsonFile } from "../../host/text/json-file.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { compileSchema, type Schema } from "../../parse/compile-schema.ts";
import { jsonCandidates } from "../../parse/find-json.ts";
import { type JsonSchema, nestsTooDeeply } from "../../parse/json-schema.ts";
import { isRecord, problemsText, UsageError } from "../../parse/parse.ts";
import { messageOf, oneLine } from "../../text/strings.ts";

/** A JSON Schema, or a Standard Schema, which also types the value. */
export type OutputSchema<T = unknown> = Schema<T>;

/** `json` is the answer as the model wrote it, which keeps digits that a JavaScript number would lose. */
export type CheckedAnswer = { value: unknown; json: string } | { reason: string };

export type Output = {
  jsonSchema: JsonSchema;
  check(reply: string): Promise<CheckedAnswer>;
};

const MAX_FILE_BYTES = 1024 * 1024;

export function compileOutput(schema: OutputSchema): Output {
  const { jsonSchema, parse } = compileSchema(schema, "The output schema");

  async function check(reply: string): Promise<CheckedAnswer> {
    let syntax = "the answer holds no JSON";
    for (const group of jsonCandidates(reply)) {
      let mismatch: string | undefined;
      for (const [rank, json] of group.entries()) {
        const read = readJson(json);
        if ("value" in read) {
          const parsed = await parse(read.value);
          if ("value" in parsed) return { value: parsed.value, json };
          mismatch ??= problemsText(parsed);
        } else if (rank === 0 && /^[[{]/.test(json)) {
          syntax = `the answer is not valid JSON (${read.error})`;
        }
      }
      if (mismatch !== undefined) return { reason: `the answer does not fit the schema: ${mismatch}` };
    }
    return { reason: syntax };
  }

  return { jsonSchema, check };
}

function readJson(text: string): { value: unknown } | { error: string } {
  try {
    const value: unknown = JSON.parse(text);
    return nestsTooDeeply(value) ? { error: "it nests too deeply" } : { value };
  } catch (error) {
    return { error: oneLine(messageOf(error), 200) };
  }
}

/** Reads a JSON Schema written in JSON or YAML. */
export async function readSchemaFile(path: string): Promise<JsonSchema> {
  const data = await readData(path, readText(path));
  // OpenAI's tools save a schema inside an envelope: { name, strict, schema }.
  const schema = isRecord(data) && "name" in data && isRecord(data.schema) ? data.schema : data;
  if (!isRecord(schema) || Object.keys(schema).length === 0) {
    throw new UsageError(`${path} holds no JSON Schema. Write one such as {"type": "object"}`);
  }
  compileSchema(schema, path);
  return schema;
}

/** Reads pairs of `input` and `output` from JSON, JSON Lines or YAML, as text for the `instructions` layer. */
export async function readExamples(path: string): Promise<string> {
  const text = readText(path);
  const data = isJsonLines(path, text) ? readJsonLines(path, text) : await readData(path, text);
  const listed = field(data, "examples") ?? data ?? [];
  const examples = (Array.isArray(listed) ? listed : [listed]).map((example: unknown, index) => {
    const [input, output] = ["input", "output"].map((key) => {
      const value = field(example, key);
      if (value === undefined) {
        throw new UsageError(`${path}: example ${index + 1} has no "${key}". Each needs an "input" and an "output"`);
      }
      if (nestsTooDeeply(value)) throw new UsageError(`${path}: example ${index + 1} nests too deeply`);
      const shown = typeof value === "string" ? value.replace(/\n+$/, "") : JSON.stringify(value);
      return `<${key}>\n${shown.replace(/<(?=\/(?:input|output|example)>)/g, "&lt;")}\n</${key}>`;
    });
    return `<example>\n${input}\n${output}\n</example>`;
  });
  if (examples.length === 0) throw new UsageError(`${path} holds no examples. Each needs an "input" and an "output"`);
  return [ANSWER.examples, ...examples].join("\n");
}

function field(record: unknown, name: string): unknown {
  return isRecord(record) ? Object.entries(record).find(([key]) => key.toLowerCase() === name)?.[1] : undefined;
}

function readText(path: string): string {
  const file = readTextFile(path, MAX_FILE_BYTES);
  if (!file) throw new UsageError(`${path}: there is no such file`);
  if ("problem" in file) throw new UsageError(`${path}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${path}: it is over 1 MB, and would go with every request. Make it smaller`);
  return file.text;
}

function isJsonLines(path: string, text: string): boolean {
  const [first = "", second = ""] = text.split("\n").filter((line) => line.trim());
  if (first.trimStart().startsWith("[")) return false;
  return /\.(jsonl|ndjson)$/i.test(path) || (second.startsWith("{") && "value" in readJson(first));
}

function readJsonLines(path: string, text: string): unknown[] {
  return text.split("\n").flatMap((line, index) => {
    if (/^\s*(\/\/|#|$)/.test(line)) return [];
    const read = readJson(line);
    if ("error" in read) throw new UsageError(`${path}:${index + 1}: this is not valid JSON (${read.error})`);
    return [read.value];
  });
}

async function readData(path: string, text: string): Promise<unknown> {
  const extension = extname(path).toLowerCase();
  if (extension.startsWith(".json") || (!/^\.ya?ml$/.test(extension) && /^\s*[[{/]/.test(text)))
    return (await readJsonFile(path))?.value;
  // In the bundle, a CommonJS library that is loaded late has only its default export.
  const { default: yaml } = await import("yaml");
  try {
    return yaml.parse(text, { logLevel: "error", merge: true });
  } catch (error) {
    throw new UsageError(`${path}: this is not valid YAML (${messageOf(error).split(":\n")[0]})`);
  }
}
