import type { ElicitRequestFormParams, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { openBrowser } from "../host/oauth/redirect.ts";
import type { Inquiry, InquiryAnswer } from "../loop/ask.ts";
import { asList, asRecord, asString } from "../parse/fields.ts";
import { type JsonSchema, parseJson, schemaFault } from "../parse/json-schema.ts";
import { problemsText } from "../parse/parse.ts";

// A server may stop in the middle of a request to ask the user to fill in a form, or to visit a page.

type Asker = (inquiry: Inquiry) => Promise<InquiryAnswer>;
type Value = NonNullable<ElicitResult["content"]>[string];
type Option = { label: string; value: Value | undefined };
type Field = { name: string; schema: JsonSchema; required: boolean };

const DECLINED: ElicitResult = { action: "decline" };

export function elicit(server: string, request: ElicitRequestParams, ask: Asker): Promise<ElicitResult> {
  const asking = `The MCP server "${server}" asks: ${request.message}`;
  return request.mode === "url" ? visit(request.url, asking, ask) : fillIn(request.requestedSchema, asking, ask);
}

/** The index of the label that the user chose. */
async function choose(ask: Asker, title: string, detail: string, labels: string[]): Promise<number | undefined> {
  const answer = await ask({ title, detail, choices: labels.map((label) => ({ label })) });
  return typeof answer === "string" ? undefined : answer.chosen[0];
}

/** The page is opened only after a yes, to a question that shows its whole address. */
async function visit(address: string, asking: string, ask: Asker): Promise<ElicitResult> {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) return DECLINED;
  const detail = `${asking}\n${url.href}`;
  const how = await choose(ask, `Go to ${url.host}?`, detail, ["Open it in my browser", "I will open it myself", "No"]);
  if (how !== 0 && how !== 1) return DECLINED;
  if (how === 0) await openBrowser(url);
  const done = await choose(ask, `Have you finished at ${url.host}?`, detail, ["Yes, go on", "No, give up"]);
  return done === 0 ? { action: "accept" } : DECLINED;
}

/** Asks for one field at a time. Nothing is sent before the user has seen all the answers together. */
async function fillIn(
  form: ElicitRequestFormParams["requestedSchema"],
  asking: string,
  ask: Asker,
): Promise<ElicitResult> {
  const fields = Object.entries(form.properties).map(([name, schema]) => ({
    name,
    schema,
    required: form.required?.includes(name) ?? false,
  }));
  if (fields.length === 0)
    return (await choose(ask, "Agree?", asking, ["Yes", "No"])) === 0 ? { action: "accept", content: {} } : DECLINED;
  const given: [string, Value][] = [];
  for (const field of fields) {
    const answer = await askForField(field, asking, ask);
    if (!answer) return DECLINED;
    if (answer.value !== undefined) given.push([field.name, answer.value]);
  }
  const detail = [asking, ...given.map(([name, value]) => `${name}: ${JSON.stringify(value)}`)].join("\n");
  const next = fields.length > 1 ? await choose(ask, "Send these answers?", detail, ["Send", "Start again", "No"]) : 0;
  if (next === 1) return fillIn(form, asking, ask);
  return next === 0 ? { action: "accept", content: Object.fromEntries(given) } : DECLINED;
}

/** Asks until the answer fits the field's schema. Undefined if the user declines. */
async function askForField(field: Field, asking: string, ask: Asker): Promise<Pick<Option, "value"> | undefined> {
  const { name, schema, required } = field;
  const several = schema.type === "array";
  const listed = optionsOf(several ? asRecord(schema.items) : schema);
  const preset = presetOf(schema);
  const options =
    listed.length > 0 && !several && !required ? [...listed, { label: "Skip", value: undefined }] : listed;
  const choices = options.map(({ label, value }) => ({
    label: value !== undefined && [preset].flat().some((each) => each === value) ? `${label} (default)` : label,
  }));
  const ifEmpty =
    preset === undefined ? !required && "It may be left empty." : `If left empty: ${[preset].flat().join(", ")}.`;
  const help = [asking, asString(schema.description), (several || listed.length === 0) && ifEmpty];

  for (let problem = ""; ; ) {
    const detail = [...help, problem].filter(Boolean).join("\n");
    const answer = await ask({
      title: asString(schema.title) || name,
      detail,
      choices,
      several,
      freeText: !choices[0],
    });
    if (typeof answer === "string") return undefined;
    const picked = answer.chosen.map((index) => options[index]?.value);
    const empty = picked.length === 0 && answer.text === "";
    if (empty && (preset !== undefined || !required)) return { value: preset };
    const value = several ? picked.map(String) : listed.length > 0 ? picked[0] : typedValue(answer.text, schema);
    if (value === undefined) return { value };
    problem = empty && !several ? "It needs an answer." : await problemWith(value, schema);
    if (!problem) return { value };
  }
}

/** The protocol has three ways to list a field's values: `enum` with optional `enumNames`, `oneOf` and `anyOf`. */
function optionsOf(schema: JsonSchema): Option[] {
  if (schema.type === "boolean") return [true, false].map((value) => ({ label: value ? "Yes" : "No", value }));
  const names = asList(schema.enumNames);
  return [
    ...asList(schema.enum).map((value, index) => ({ label: String(names[index] ?? value), value: String(value) })),
    ...asList(schema.oneOf ?? schema.anyOf)
      .map(asRecord)
      .map((option) => ({ label: String(option.title ?? option.const), value: String(option.const) })),
  ];
}

function presetOf({ default: value }: JsonSchema): Value | undefined {
  if (Array.isArray(value)) return value.map(String);
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean" ? value : undefined;
}

/** Text that is no number stays text, so that the check names the fault. */
function typedValue(text: string, { type }: JsonSchema): Value {
  const isNumber = (type === "number" || type === "integer") && /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return isNumber ? Number(text) : text;
}

async function problemWith(value: Value, schema: JsonSchema): Promise<string> {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    return "That is too large to send exactly.";
  const parsed = schemaFault(schema) ? { value } : await parseJson(schema, value);
  return "problems" in parsed ? `That cannot be used: ${problemsText(parsed)}.` : "";
}
