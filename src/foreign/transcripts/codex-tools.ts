import { posix, win32 } from "node:path";
import { shellQuoted } from "../../host/process/shell.ts";
import {
  type Content,
  type FileTouch,
  imagesOf,
  type ToolCall,
  type ToolDetails,
  textContent,
  textOf,
} from "../../model/messages.ts";
import { asList, asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { type MappedCall, noteCall } from "./steps.ts";

/** Codex's call, made in the folder `cwd`, as a call of weft's. One with no counterpart keeps its name. */
export function codexCall(item: Fields, cwd: string): MappedCall {
  const name = item.type === "local_shell_call" ? "shell" : asString(item.name);
  const given = item.action ?? item.arguments ?? item.input;
  const parsed = item.type === "function_call" && typeof given === "string" ? fromJson(given) : given;
  const input = isRecord(parsed) ? parsed : { input: asString(given) };
  switch (name) {
    case "exec_command":
    case "shell_command":
    case "shell":
    case "container.exec":
      return shellCall(input, cwd);
    case "write_stdin": {
      const action = input.chars ? { action: "write", command: input.chars } : { action: "logs" };
      return { name: "bash", arguments: { ...action, id: String(input.session_id) } };
    }
    case "apply_patch":
      return { name, arguments: { patch: asString(input.input ?? input.patch) } };
    case "view_image":
      return { name: "read", arguments: { path: asString(input.path) } };
    case "spawn_agent":
      return { name: "delegate", arguments: { tasks: [asString(input.message)] } };
    case "update_plan":
      return noteCall(asList(input.plan).map(asRecord).map(task));
    default:
      return { name, arguments: input };
  }
}

function task({ step, status }: Fields): { text: string; done: boolean } {
  return { text: asString(step), done: status === "completed" };
}

function shellCall({ cmd, command = cmd, workdir }: Fields, cwd: string): MappedCall {
  const words = asList(command).map(asString);
  if (words[0] === "apply_patch") return { name: "apply_patch", arguments: { patch: words[1] ?? "" } };
  const script = words.length === 3 && /^-l?c$/.test(words[1] ?? "") ? words[2] : words.map(shellQuoted).join(" ");
  const enter = typeof workdir === "string" && workdir && workdir !== cwd ? `cd ${shellQuoted(workdir)} && ` : "";
  return { name: "bash", arguments: { command: enter + (script || asString(command)) } };
}

const HEADER_START = /^(?:Command|Chunk ID|Wall time|Exit code): /;
const HEADER_END = "\nOutput:\n";
const STATUS = /^(?:(?:Process exited with code|Exit code:) (-?\d+)|Process running with session ID \d+)$/m;

/** A call's output without the timings that Codex wraps it in, and with what it shows about the call. */
export function codexResult(
  call: ToolCall,
  output: Content,
  cwd: string,
): { content: Content; isError: boolean; details?: ToolDetails } {
  if (call.name !== "bash" && call.name !== "apply_patch") return { content: output, isError: false };
  const { text, exitCode } = unwrapped(textOf(output));
  const content = [...textContent(text), ...imagesOf(output)];
  if (call.name === "bash")
    return { content, isError: Boolean(exitCode), details: exitCode === undefined ? undefined : { exitCode } };
  const isError = exitCode === undefined ? !text.includes("Success") : exitCode !== 0;
  return { content, isError, details: isError ? undefined : { files: patched(asString(call.arguments.patch), cwd) } };
}

function unwrapped(whole: string): { text: string; exitCode?: number } {
  const { output, metadata } = asRecord(whole.startsWith('{"output"') && fromJson(whole));
  const { exit_code: code } = asRecord(metadata);
  if (typeof output === "string") return { text: output, exitCode: typeof code === "number" ? code : undefined };
  const end = HEADER_START.test(whole) ? whole.indexOf(HEADER_END) : -1;
  if (end < 0) return { text: whole };
  const [status, digits] = STATUS.exec(whole.slice(0, end)) ?? [];
  const body = whole.slice(end + HEADER_END.length);
  const text = status && digits !== "0" ? `${body.trimEnd()}\n[${status}]`.trimStart() : body;
  return { text, exitCode: digits === undefined ? undefined : Number(digits) };
}

function patched(patch: string, cwd: string): FileTouch[] {
  // The rollout may come from another kind of machine.
  const { resolve } = /^[a-z]:/i.test(cwd) ? win32 : posix;
  return [...patch.matchAll(/^\*\*\* (Add File|Update File|Delete File|Move to): (.+)/gm)].map(
    ([, verb, path = ""]) => ({
      path: resolve(cwd || "/", path.trim()),
      action: verb === "Delete File" ? "deleted" : "changed",
    }),
  );
}
