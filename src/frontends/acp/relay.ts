import type { LiveSession } from "../../app/session/session.ts";
import type { Event } from "../../loop/events.ts";
import { tail } from "../../text/strings.ts";
import { progressLine } from "../print/progress.ts";
import type { Editor } from "./editor.ts";
import { codeBlock, textPart } from "./markdown.ts";
import { callEnd, callStart, chunk, planUpdate, usageUpdate } from "./updates.ts";

/** An update replaces a call's content, so running output is sent as its end, and not at every line. */
const OUTPUT = { characters: 8000, everyMs: 200 };

/** Shows a session's events in the editor, until the function that it returns is called. */
export function relay(session: LiveSession, editor: Editor): () => void {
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

  function show(event: Event): void {
    switch (event.type) {
      case "text":
      case "thinking":
        streamed ||= event.type === "text";
        editor.send(chunk(event.type === "text" ? "agent_message_chunk" : "agent_thought_chunk", event.text));
        break;
      case "reply":
        streamed = false;
        editor.send(usageUpdate(session));
        break;
      case "tool-start": {
        const { call, kind, title, paths } = event;
        running.set(call.id, { output: "" });
        editor.send(callStart(call, { kind, title, locations: paths.map((path) => ({ path: editor.pathOf(path) })) }));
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
        const line = progressLine(event, session.resources.settings.showCacheMissNotices === true);
        // The protocol cannot take text back.
        if (event.type === "retry" && streamed) editor.notify("warning", `${line} The answer starts over.`);
        else if (line) editor.notify("info", line);
        if (event.type === "retry") streamed = false;
      }
    }
  }

  const unsubscribe = session.subscribe(show);
  return () => {
    unsubscribe();
    for (const { timer } of running.values()) clearTimeout(timer);
  };
}
