import { relative } from "node:path";
import { displayPath } from "../../host/paths.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import type { JsonFile } from "../../host/text/json-file.ts";
import { asRecord, asString, fieldAt } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import type { ClaudeFile } from "./claude-files.ts";
import { type CommandHook, HOOK_EVENTS, type HookEvent } from "./command-hook.ts";
import { translateRule } from "./rules.ts";
import { listUnused, listUsed, type Offer, type Reading, warnOfUnused } from "./setup.ts";

/** A file with a `hooks` key: settings, a plugin's `hooks.json`, or an agent's front matter. */
export type HookFile = JsonFile & {
  path: string;
  /** The project folder that the hooks run in. */
  folder: string;
  /** Set if the user is still to be asked about these hooks. */
  scope?: Offer["scope"];
  /** More variables, such as a plugin's `CLAUDE_PLUGIN_ROOT`. */
  env?: Record<string, string>;
  /** Why these hooks are turned off, if they are. */
  off?: string;
};

type Keys = (string | number)[];

const SHAPE = 'Write it like [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "./check.sh" }] }]';
const LONGEST_SECONDS = 24 * 60 * 60;

/** The hooks of a file that are in force. Each that is not is listed, and one that weft cannot run is a warning. */
export async function readHooks(reading: Reading, file: HookFile): Promise<CommandHook[]> {
  const { path, scope, off } = file;
  const events = fieldAt(file.value, "hooks") ?? {};
  if (isRecord(events) && Object.keys(events).length === 0) return [];
  if (off) {
    listUnused(reading, `${path}: hooks`, off);
    return [];
  }
  const faults: [Keys, string][] = [];
  const hooks: CommandHook[] = [];
  if (!isRecord(events)) faults.push([[], "hooks must be an object whose keys are events, such as PreToolUse"]);
  for (const [typed, groups] of Object.entries(asRecord(events))) {
    const event = HOOK_EVENTS.find((known) => known.toLowerCase() === typed.toLowerCase());
    if (!event) {
      const reason = `weft has no event ${printable(typed)}, so its hooks do not run.${suggestion(typed, HOOK_EVENTS)}`;
      if ([groups].flat().length > 0) faults.push([[typed], reason]);
      continue;
    }
    for (const [index, group] of [groups].flat().entries()) {
      const handlers = [fieldAt(group, "hooks") ?? undefined].flat();
      for (const [place, handler] of handlers.entries()) {
        const hook = hookOf(event, group, handler, file, reading);
        if (typeof hook !== "string") hooks.push(hook);
        else faults.push([[typed, index, "hooks", place], `a ${event} hook does not run: ${hook}`]);
      }
    }
  }
  for (const [keys, reason] of faults) warnOfUnused(reading, await file.locate(["hooks", ...keys]), reason);

  const items = hooks.map(({ event, command }) => `${event}: ${command}`);
  if (scope && items.length > 0 && !reading.accepts({ file: path, kind: "hooks", items, scope })) return [];
  if (items.length > 0) listUsed(reading, `${path}: hooks`, printable(oneLine(`in force: ${items.join("; ")}`, 400)));
  return hooks;
}

/** The hook, or what is wrong with it. */
function hookOf(
  event: HookEvent,
  group: unknown,
  handler: unknown,
  file: HookFile,
  { places }: Reading,
): CommandHook | string {
  if (!isRecord(handler)) return `it is not in the usual shape. ${SHAPE}`;
  const field = (key: string): unknown => fieldAt(handler, key) ?? undefined;
  const type = asString(field("type")).toLowerCase() || "command";
  if (type !== "command") return `its type is ${printable(type)}, and weft runs only hooks of the type command`;
  const program = asString(field("command")).trim();
  if (!program || program.includes("\0")) return `it has no command. ${SHAPE}`;
  if (asString(field("shell")).toLowerCase() === "powershell") return "it is for PowerShell, and weft runs bash";
  const seconds = field("timeout") === undefined ? undefined : Number(field("timeout"));
  if (seconds !== undefined && !(seconds > 0)) return "its timeout must be a number of seconds above 0";
  const matcher = matcherOf(fieldAt(group, "matcher") ?? "");
  if (typeof matcher === "string") return matcher;
  const { workspace } = places;
  const anchors = { workspace, origin: file.folder, bases: [file.folder] };
  const only = field("if") === undefined ? undefined : translateRule(asString(field("if")), true, anchors);
  if (only && "problem" in only) return `its "if" cannot be used: ${only.problem}`;

  const env = { CLAUDE_PROJECT_DIR: file.folder, ...file.env };
  const args = field("args");
  const written = [program, ...[args ?? []].flat().map(String)];
  return {
    event,
    matcher,
    only: only?.rules,
    command: commandOf(written, args !== undefined, env),
    seconds: seconds && Math.min(seconds, LONGEST_SECONDS),
    background: [field("async"), field("asyncRewake")].some((value) => /^true$/i.test(String(value))),
    folder: relative(workspace, file.folder),
    env,
    name: printable(`${event} hook ${oneLine(written.join(" "), 80)} in ${displayPath(file.path, places)}`),
  };
}

/** A list of names matches those alone, and anything else is a regular expression. A string says what is wrong. */
function matcherOf(written: unknown): RegExp | undefined | string {
  if (typeof written !== "string") return 'its matcher must be text, such as "Edit|Write"';
  const text = written.normalize("NFKC").trim();
  if (text === "" || text === "*") return undefined;
  if (/^[\w\s,|-]+$/.test(text)) return new RegExp(`^(${text.replace(/\s*[,|]\s*/g, "|")})$`, "i");
  try {
    return new RegExp(text);
  } catch {
    return `its matcher ${printable(text)} is not a regular expression. For any text write .*`;
  }
}

/** In a script, a path that the shell could misread stays a variable, which the shell fills in itself. */
function commandOf(words: string[], areArguments: boolean, env: Record<string, string>): string {
  const filled = words.map((word) =>
    word.replace(/\$\{(CLAUDE_\w+)\}/g, (placeholder, name: string) => {
      const value = env[name];
      return value !== undefined && (areArguments || /^[\w./@:+-]+$/.test(value)) ? value : placeholder;
    }),
  );
  return (areArguments ? filled.map(shellQuoted) : filled).join(" ");
}

/**
 * Why the hooks of Claude Code's files are off, if they are. Only the administrator can turn off the administrator's.
 * A project needs a yes to turn off the user's, which may be guards.
 */
export function hookSwitch(reading: Reading, files: readonly ClaudeFile[]): (managed: boolean) => string | undefined {
  const said = (file: ClaudeFile): unknown => fieldAt(file.value, "disableAllHooks");
  const holds = (file: ClaudeFile): boolean =>
    said(file) === false ||
    (said(file) === true &&
      (file.scope === "home" ||
        reading.accepts({ file: file.path, kind: "disableAllHooks", items: ["no hook runs"], scope: "folder" })));
  const strongest = files.findLast(holds);
  const disabler = strongest && said(strongest) === true ? strongest : undefined;
  const onlyManaged = files.some(({ managed, value }) => managed && fieldAt(value, "allowManagedHooksOnly") === true);
  return (managed) => {
    if (disabler && (disabler.managed || !managed))
      return `disableAllHooks is set in ${displayPath(disabler.path, reading.places)}`;
    return onlyManaged && !managed ? "the managed settings permit only their own" : undefined;
  };
}
