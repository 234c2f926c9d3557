import { isRecord } from "../parse/parse.ts";

/** Keys are in lower case, with hyphens for underscores. Values stay text, so that `name: 1.10` is not a number. */
export type FrontMatterFields = ReadonlyMap<string, string | string[]>;

/** `problem` is set when the header was not valid YAML and was read line by line. */
type FrontMatter = { fields: FrontMatterFields; body: string; problem?: string };

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /(?<=^|\n)(?:---|\.\.\.)[ \t]*(?=\n|$)/;
const KEY_LINE = /^([A-Za-z_][\w-]{0,99})[ \t]*[:：]/;
const YAML_LIMIT = 16 * 1024;

/** Splits a file into its front matter, if it has any, and the rest. */
export function splitFrontMatter(text: string): { header?: string; body: string } {
  const opening = OPENING.exec(text);
  const rest = text.slice(opening?.[0].length);
  const closing = opening && CLOSING.exec(rest);
  if (!closing) return { body: text };
  // Text copied from a web page has no-break spaces, which YAML takes for letters.
  const header = rest.slice(0, closing.index).replaceAll("\u00a0", " ");
  // Prose between two horizontal rules is not front matter.
  if (/[^ \t\n]/.test(header) && !/^[ \t]*["']?[\w-]+["']?[ \t]*[:：]/m.test(header)) return { body: text };
  return { header, body: rest.slice(closing.index + closing[0].length + 1) };
}

/** Reads front matter as YAML, and line by line where it isn't YAML. It never rejects. */
export async function parseFrontMatter(text: string): Promise<FrontMatter> {
  const { header, body } = splitFrontMatter(text);
  if (header === undefined) return { fields: new Map(), body };
  const fields = simpleFields(header) ?? (await yamlFields(header));
  if (fields) return { fields, body };
  const problem = "its front matter is not valid YAML, so it was read line by line. Put the values in quotes";
  return { fields: lenientFields(header), body, problem };
}

/** A field as text. YAML takes `argument-hint: [file]` for a list, so a list gets its brackets back. */
export function textField(fields: FrontMatterFields, key: string): string {
  const value = fields.get(key) ?? "";
  return typeof value === "string" ? value.trim() : `[${value.join(", ")}]`;
}

/** A list, or text with commas between the items. A comma inside braces belongs to a glob. */
export function listField(fields: FrontMatterFields, key: string): string[] {
  const value = fields.get(key) ?? [];
  if (typeof value !== "string") return value.filter(Boolean);
  const items = value.replace(/^\[(.*)\]$/s, "$1").match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? [];
  return items.map((item) => unquoted(item.trim())).filter(Boolean);
}

export function flagField(fields: FrontMatterFields, key: string): boolean | undefined {
  const value = textField(fields, key);
  return /^(true|yes|on)$/i.test(value) ? true : /^(false|no|off)$/i.test(value) ? false : undefined;
}

function keyOf(name: string): string {
  return name.toLowerCase().replaceAll("_", "-");
}

/**
 * Reads one-line values and lists of them, which is all that most front matter holds. This is written by hand because
 * loading `yaml` delays the first request by about 20 ms in any project with a skill or a rule.
 */
function simpleFields(header: string): FrontMatterFields | undefined {
  const fields = new Map<string, string | string[]>();
  let open: { key: string; items: string[]; indent?: string } | undefined;
  for (const line of header.split("\n")) {
    if (line === "") continue;
    const [, indent, item] = /^( *)- (.+)$/.exec(line) ?? [];
    const [, name, rest] = /^([A-Za-z][\w-]{0,99}):(?: (.+))?$/.exec(line) ?? [];
    const written = item ?? rest;
    const value = written === undefined ? "" : simpleValue(written);
    if (value === undefined) return undefined;
    if (name && !fields.has(keyOf(name))) {
      fields.set(keyOf(name), value);
      open = rest === undefined ? { key: keyOf(name), items: [] } : undefined;
    } else if (item && open && (open.indent ?? indent) === indent) {
      open.indent = indent;
      open.items.push(value);
      fields.set(open.key, open.items);
    } else return undefined;
  }
  return fields;
}

function simpleValue(written: string): string | undefined {
  if (/^("[^"\\]*"|'[^']*')$/.test(written)) return written.slice(1, -1);
  return /^[\s\-?:,[\]{}#&*!|>'"%@`]|:(\s|$)|\s#|\s$/.test(written) ? undefined : written;
}

async function yamlFields(header: string): Promise<FrontMatterFields | undefined> {
  if (header.length > YAML_LIMIT) return undefined;
  // It is CommonJS, so in the bundle it has only a default export.
  const { default: yaml } = await import("yaml");
  try {
    const value: unknown = yaml.parse(header, { schema: "failsafe", logLevel: "error" }) ?? {};
    if (!isRecord(value)) return undefined;
    const fields = new Map<string, string | string[]>();
    for (const [name, each] of Object.entries(value)) {
      if (typeof each === "string") fields.set(keyOf(name), each);
      else if (Array.isArray(each)) fields.set(keyOf(name), each.filter(isText));
    }
    return fields;
  } catch {
    return undefined;
  }
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

/** For invalid YAML: each `key:` at the start of a line takes all the text up to the next key. */
function lenientFields(header: string): FrontMatterFields {
  const written = new Map<string, string[]>();
  let lines: string[] = [];
  for (const line of header.split("\n")) {
    const key = KEY_LINE.exec(line);
    if (key?.[1]) {
      lines = [line.slice(key[0].length).trim()];
      written.set(keyOf(key[1]), lines);
    } else if (line.trim() && !line.startsWith("#")) lines.push(line.trim());
  }
  return new Map([...written].map(([key, each]) => [key, lenientValue(each)]));
}

function lenientValue([first = "", ...rest]: string[]): string | string[] {
  if (!first && rest.length > 0 && rest.every((line) => line.startsWith("-"))) {
    return rest.map((line) => unquoted(line.slice(1).trim()));
  }
  return unquoted((/^([|>][+-]?)?$/.test(first) ? rest : [first, ...rest]).join(" "));
}

function unquoted(value: string): string {
  return /^("[^"]*"|'[^']*'|“[^”]*”)$/.test(value) ? value.slice(1, -1) : value;
}
