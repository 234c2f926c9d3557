import { isNode, LineCounter, parseDocument } from "yaml";
import type * as z from "zod/mini";
import { readTextFile } from "../../host/text/text-file.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";

const MOST_PROBLEMS = 10;

/** Reads a YAML file that a person wrote. A fault is a `UsageError` that names its line. `keys` are the schema's. */
export function readYamlFile<T>(path: string, schema: z.ZodMiniType<T>, keys: readonly string[]): T {
  const file = readTextFile(path);
  if (!file) throw new UsageError(`${path}: there is no such file`);
  if ("problem" in file) throw new UsageError(`${path}: ${file.problem}`);
  if (file.cut) throw new UsageError(`${path}: it is over 8 MB. Keep large files in the task's repository`);
  const lineCounter = new LineCounter();
  const document = parseDocument(file.text, { lineCounter, merge: true, prettyErrors: false });
  const place = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) throw new UsageError(`${place(error.pos[0])}: this is not valid YAML (${error.message})`);
  let value: unknown;
  try {
    value = document.toJS();
  } catch (cause) {
    throw new UsageError(`${path}: ${messageOf(cause)}`);
  }
  if (!isRecord(value)) throw new UsageError(`${path}: it must hold lines of the form "key: value"`);
  const parsed = parse(schema, value);
  if ("value" in parsed) return parsed.value;
  const lines = parsed.problems.slice(0, MOST_PROBLEMS).map(({ path: within, message }) => {
    const [, unknown] = / has no key ([^\s,]+)/.exec(message) ?? [];
    const node = document.getIn(unknown ? [...within, unknown] : within, true);
    const hint = unknown ? `.${suggestion(unknown, keys)}` : "";
    return `${place(isNode(node) ? node.range?.[0] : 0)}: ${message.replace(/^the value /, "the file ")}${hint}`;
  });
  throw new UsageError(lines.join("\n"));
}
