import { claudeCall } from "../../foreign/transcripts/claude-tools.ts";
import type { Places } from "../../host/places.ts";
import type { ToolCall } from "../../model/messages.ts";
import { asCount, asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { type Hunk, type Operation, parsePatch } from "../../tools/edit/patch-grammar.ts";
import { absolutePath } from "../../tools/host.ts";

/** A call, or one part of it, as Claude Code would have made it. That is what hooks' scripts expect. */
export type ToolUse = { name: string; input: Fields; deletes?: true };

/**
 * A call of weft's may do the work of several of Claude Code's: one for each replacement, file or task. `afterwards`
 * gives one for each file that is left, so that a formatter runs once.
 */
export function toolUses(call: ToolCall, places: Places, afterwards = false): ToolUse[] {
  const args = call.arguments;
  const absolute = (path: unknown): string => absolutePath(asString(path), places);
  const edits = (path: unknown, pairs: Fields[]): ToolUse[] => {
    const joined = (key: string): string => pairs.map((pair) => asString(pair[key])).join("\n");
    const each =
      afterwards || pairs.length === 0 ? [{ oldText: joined("oldText"), newText: joined("newText") }] : pairs;
    return each.map(({ oldText, newText }) => ({
      name: "Edit",
      input: { file_path: absolute(path), old_string: oldText, new_string: newText, replace_all: false },
    }));
  };
  const write = (path: unknown, content: unknown): ToolUse => ({
    name: "Write",
    input: { file_path: absolute(path), content },
  });
  function patched(operation: Operation): ToolUse[] {
    const deletion: ToolUse = { ...write(operation.path, ""), deletes: true };
    if (operation.kind === "delete") return [deletion];
    if (operation.kind === "add") return [write(operation.path, operation.lines.map((line) => `${line}\n`).join(""))];
    const { path, moveTo, hunks } = operation;
    return [...(moveTo ? [deletion] : []), ...edits(moveTo ?? path, hunks.map(replacementIn))];
  }

  switch (call.name) {
    case "bash":
      return [shellUse(args)];
    case "read":
      return [{ name: "Read", input: { file_path: absolute(args.path), offset: args.offset, limit: args.limit } }];
    case "write":
      return [write(args.path, args.content)];
    case "edit":
      return edits(args.path, asList(args.edits).map(asRecord));
    case "apply_patch": {
      // A patch that cannot be parsed is refused later, and changes nothing.
      const operations = orUndefined(() => parsePatch(asString(args.patch))) ?? [];
      return operations.flatMap(patched).filter(({ deletes }) => !(afterwards && deletes));
    }
    case "search": {
      const input = { pattern: args.pattern ?? "", path: absolute(args.path) };
      return [args.mode === "files" ? { name: "Glob", input } : { name: "Grep", input: { ...input, glob: args.glob } }];
    }
    case "fetch":
      return [{ name: "WebFetch", input: { url: args.url, prompt: "" } }];
    case "delegate":
      return asList(args.tasks).map((prompt) => ({
        name: "Agent",
        input: { description: "", prompt, subagent_type: args.agent ?? "general-purpose" },
      }));
    default:
      return [{ name: call.name, input: args }];
  }
}

/** Input to a process is shown as a command, since that process may be a shell. */
function shellUse({ command, timeout, action, id, unsandboxed }: Fields): ToolUse {
  if (action === "stop") return { name: "KillShell", input: { shell_id: id } };
  if (action === "logs" || action === "status") return { name: "BashOutput", input: { bash_id: id } };
  const input = {
    command,
    timeout: asCount(timeout) * 1000 || undefined,
    run_in_background: action === "start" || undefined,
    dangerouslyDisableSandbox: unsandboxed,
  };
  return { name: "Bash", input };
}

function replacementIn({ lines }: Hunk): Fields {
  const without = (other: string): string => lines.flatMap(({ mark, text }) => (mark === other ? [] : text)).join("\n");
  return { oldText: without("+"), newText: without("-") };
}

/** The call's arguments with each use's input replaced. Undefined if this call cannot express that. */
export function withInputs(call: ToolCall, uses: readonly ToolUse[], inputs: readonly Fields[]): Fields | undefined {
  const mapped = uses.map(({ name, input }, index) => claudeCall(name, inputs[index] ?? input));
  const files = new Set(mapped.map((each) => each.arguments.path));
  if (mapped.some(({ name }) => name !== call.name) || files.size > 1) return undefined;
  const replaced = uses.flatMap(({ name, input }) => Object.keys(claudeCall(name, input).arguments));
  const result = Object.fromEntries(Object.entries(call.arguments).filter(([key]) => !replaced.includes(key)));
  for (const [key, value] of mapped.flatMap((each) => Object.entries(each.arguments)))
    result[key] = Array.isArray(value) ? [...asList(result[key]), ...value] : value;
  return result;
}

/** A result in the shape that Claude Code gives for this tool. */
export function toolResponse({ name, input }: ToolUse, text: string): unknown {
  const { file_path: filePath } = input;
  if (name === "Bash") return { stdout: text, stderr: "", interrupted: false, isImage: false };
  if (name === "Read") return { type: "text", file: { filePath, content: text } };
  if (name === "Write" || name === "Edit") return { filePath, success: true };
  return name.startsWith("mcp__") ? [{ type: "text", text }] : { content: text };
}

/** The text of a response that a hook has rewritten. */
export function responseText(response: unknown): string {
  if (typeof response === "string") return response;
  if (Array.isArray(response)) return response.map((block) => responseText(asRecord(block).text ?? block)).join("\n");
  const { stdout, stderr, file, content = asRecord(file).content } = asRecord(response);
  if (typeof stdout === "string") return [stdout, asString(stderr)].filter(Boolean).join("\n");
  return content === undefined ? JSON.stringify(response) : responseText(content);
}
