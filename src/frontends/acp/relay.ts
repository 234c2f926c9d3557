import type { Runtime } from "../../app/session/runtime.ts";
import { activeBranch } from "../../log/store.ts";
import { eventsOf, type SessionEvent } from "../../loop/events.ts";
import { tail } from "../../text/strings.ts";
import { progressLine } from "../print/progress.ts";
import type { Editor } from "./editor.ts";
import { codeBlock, textPart } from "./markdown.ts";
import { callEnd, chunk, planUpdate, usageUpdate } from "./updates.ts";

/** An update replaces all of a call's content, so only the end of running output is sent, at intervals. */
const OUTPUT = { characters: 8000, everyMs: 200 };

type Source = Pick<Runtime, "log" | "journal" | "events" | "resources" | "profile">;

/** Shows a session's events in the editor, until the function that it returns is called. */
export function relay(source: Source, editor: Editor): () => void {
  const { show, end } = display(source, editor, false);
  const unsubscribe = source.events.subscribe(show);
  return () => {
    unsubscribe();
    end();
  };
}

/** Sends the whole active branch, compacted parts too. A call with no result is shown as failed, unless `busy`. */
export function replay(source: Source, editor: Editor, busy: boolean): void {
  const { show, end } = display(source, editor, true);
  for (const event of eventsOf(activeBranch(source.log))) show(event);
  for (const toolCallId of busy ? [] : end()) {
    editor.interrupted.add(toolCallId);
    editor.send({ sessionUpdate: "tool_call_update", toolCallId, status: "failed" });
  }
  editor.send(usageUpdate(source));
}

/** Prompts are sent only if they are `past`, since the editor shows new ones itself. `end` lists the open calls. */
function display(source: Source, editor: Editor, past: boolean): { show(event: SessionEvent): void; end(): string[] } {
  const running = new Map<string, { output: string; timer?: NodeJS.Timeout }>();
  let streamed = false;

  function showOutput(toolCallId: string, text: string): void {
    const call = running.get(toolCallId);
    if (!call) return;
    call.output = tail(call.output + text, OUTPUT.characters);
    call.timer ??= setTimeout(() => {
      call.timer = undefined;
      editor.send({ sessionUpdate: "tool_call_update", toolCallId, content: [textPart(codeBlock(call.output))] });
    }, OUTPUT.everyMs);
  }

  function show(event: SessionEvent): void {
    switch (event.type) {
      case "text":
      case "thinking":
        streamed ||= event.type === "text";
        editor.send(chunk(event.type === "text" ? "agent_message_chunk" : "agent_thought_chunk", event.text));
        break;
      case "prompt":
      case "untrusted-prompt":
        for (const content of past ? event.content : []) editor.send({ sessionUpdate: "user_message_chunk", content });
        break;
      case "attachment":
        if (past) editor.send(chunk("user_message_chunk", ` @${event.source} `));
        break;
      case "shell":
        editor.send(chunk("user_message_chunk", codeBlock(`$ ${event.message.command}\n${event.message.output}`)));
        break;
      case "reply":
        for (const block of past ? event.message.content : []) {
          if (block.type === "text") show(block);
          if (block.type === "thinking" && block.thinking && !block.redacted)
            show({ type: "thinking", text: block.thinking });
        }
        streamed = false;
        if (!past) editor.send(usageUpdate(source));
        break;
      case "tool-start": {
        const { call, kind, title, paths } = event;
        if (!past && editor.interrupted.delete(call.id)) break;
        const locations = paths.map((path) => ({ path: editor.pathOf(path) }));
        const shown = { toolCallId: call.id, kind, title, locations };
        running.set(call.id, { output: "" });
        editor.send({ sessionUpdate: "tool_call", status: "pending", rawInput: call.arguments, ...shown });
        break;
      }
      case "decision": {
        const { callId: toolCallId, verdict } = event.decision;
        if (verdict === "allowed" && running.has(toolCallId))
          editor.send({ sessionUpdate: "tool_call_update", toolCallId, status: "in_progress" });
        break;
      }
      case "tool-output":
        showOutput(event.callId, event.text);
        break;
      case "tool-end": {
        const { result } = event;
        clearTimeout(running.get(result.toolCallId)?.timer);
        running.delete(result.toolCallId);
        editor.send(callEnd(result, editor));
        if (result.details?.notes !== undefined) editor.send(planUpdate(result.details.notes));
        break;
      }
      case "notice":
        editor.notify(event.level, event.text);
        break;
      case "download":
        if (event.done === event.total) editor.notify("info", `${event.label}: done.`);
        break;
      default: {
        const line = progressLine(event, source.resources.settings.showCacheMissNotices === true);
        // The protocol cannot take text back.
        if (event.type === "retry" && streamed) editor.notify("warning", `${line} The answer starts over.`);
        else if (line) editor.notify("info", line);
        if (event.type === "retry") streamed = false;
      }
    }
  }

  function end(): string[] {
    for (const { timer } of running.values()) clearTimeout(timer);
    return [...running.keys()];
  }

  return { show, end };
}
