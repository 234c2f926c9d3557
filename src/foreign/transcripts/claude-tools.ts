import { type Content, textContent } from "../../model/messages.ts";
import { asCount, asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { type MappedCall, noteCall } from "./steps.ts";

/** Claude Code's call as a call of weft's. One with no counterpart keeps its name and arguments. */
export function claudeCall(name: string, input: Fields): MappedCall {
  const { file_path: path, pattern } = input;
  switch (name) {
    case "Bash":
      return call("bash", {
        command: input.command,
        timeout: Math.ceil(asCount(input.timeout) / 1000) || undefined,
        action: input.run_in_background === true ? "start" : undefined,
      });
    case "BashOutput":
      return call("bash", { action: "logs", id: input.bash_id });
    case "KillBash":
    case "KillShell":
      return call("bash", { action: "stop", id: input.shell_id });
    case "Read":
      return call("read", { path, offset: input.offset, limit: input.limit });
    case "LS":
      return call("read", { path: input.path });
    case "Write":
      return call("write", { path, content: input.content });
    case "Edit":
      return call("edit", { path, edits: [replacement(input)] });
    case "MultiEdit":
      return call("edit", { path, edits: asList(input.edits).map(asRecord).map(replacement) });
    case "Glob":
      return call("search", { mode: "files", pattern, path: input.path });
    case "Grep":
      return call("search", { pattern, path: input.path, glob: input.glob });
    case "Task":
    case "Agent":
      return call("delegate", { tasks: [asString(input.prompt)] });
    case "WebFetch":
      return call("fetch", { url: input.url });
    case "TodoWrite":
      return noteCall(asList(input.todos).map(asRecord).map(task));
    default:
      return { name, arguments: input };
  }
}

function call(name: string, fields: Fields): MappedCall {
  return { name, arguments: Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null)) };
}

function replacement(edit: Fields): Fields {
  return { oldText: asString(edit.old_string), newText: asString(edit.new_string) };
}

function task({ content, status }: Fields): { text: string; done: boolean } {
  return { text: asString(content), done: status === "completed" };
}

const LINE_NUMBER = /^ *\d+[→\t]/;
const REMINDER = "\n<system-reminder>";

/** A file as `read` gives it: without the line numbers, and the reminder that Claude Code puts after them. */
export function withoutLineNumbers(content: Content): Content {
  return content.flatMap((block) => {
    if (block.type !== "text" || !LINE_NUMBER.test(block.text)) return block;
    const end = block.text.indexOf(REMINDER);
    const numbered = end < 0 ? block.text : block.text.slice(0, end).replace(/\n+$/, "");
    return textContent(numbered.replace(/(^|\n) *\d+[→\t]/g, "$1"));
  });
}
