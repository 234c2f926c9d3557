import { callLabel, changesFiles } from "../context/calls.ts";
import { type Entry, REFRESH_KIND, type ShellMessage } from "../log/entries.ts";
import type { Decision, Rebuild, RebuildTrigger, Stop } from "../log/facts.ts";
import type { AssistantMessage, Content, ToolCall, ToolDetails, ToolResultMessage } from "../model/messages.ts";
import { callsOf, textOf } from "../model/messages.ts";
import type { Progress } from "../model/provider.ts";
import { commandLine, grouped, oneLine } from "../text/strings.ts";
import type { Intent } from "./tool.ts";

/** All that a front end learns of a turn. Each is plain JSON. `id` is an entry's id. */
export type Event =
  /** One of the user's messages entered the context. */
  | { type: "prompt"; id: string; content: Content }
  | { type: "request"; tokens: number }
  | Progress
  | { type: "reply"; id: string; message: AssistantMessage }
  /** Every call gets a start and an end, even one that is refused. The start comes before any question about it. */
  | { type: "tool-start"; call: ToolCall; kind: Intent["kind"]; title: string; paths: string[] }
  | { type: "tool-output"; callId: string; text: string }
  | { type: "tool-end"; id: string; result: ToolResultMessage }
  | { type: "decision"; decision: Decision }
  | { type: "rebuild-start"; trigger: RebuildTrigger }
  | { type: "rebuild"; rebuild: Rebuild }
  | { type: "cache-miss"; tokens: number; cost: number; cause: string }
  | { type: "stop"; stop: Stop };

/** Events for weft's own front ends. They are not public, since new ones would break a program's `switch`. */
type InternalEvent =
  | { type: "shell"; id: string; message: ShellMessage }
  /** What the user typed for the next prompt, which came from a template or a skill. */
  | { type: "typed"; text: string }
  | { type: "attachment"; id: string; source: string }
  | { type: "untrusted-prompt"; id: string; content: Content }
  /** A summary that is not one of weft's rebuilds: pi's, or that of a branch which was left. */
  | { type: "summary"; id: string; text: string }
  /** The prompt cache was refreshed. */
  | { type: "refresh"; cost: number };

export type SessionEvent = Event | InternalEvent;

const INTERNAL: InternalEvent["type"][] = ["shell", "typed", "attachment", "untrusted-prompt", "summary", "refresh"];

export function isPublic(event: SessionEvent): event is Event {
  return INTERNAL.every((type) => type !== event.type);
}

export function toolStart(call: ToolCall, intent: Partial<Intent>): Event {
  const { kind = "other", title = callLabel(call), reads = [], writes = [] } = intent;
  return { type: "tool-start", call, kind, title, paths: [...new Set([...writes, ...reads])] };
}

/** The event that an entry stands for, whether it has just been appended or is read back. */
export function eventOf(entry: Entry): SessionEvent | undefined {
  const { id } = entry;
  switch (entry.type) {
    case "message": {
      const { message } = entry;
      if (message.role === "user") return { type: "prompt", id, content: message.content };
      if (message.role === "assistant") return { type: "reply", id, message };
      return message.role === "toolResult" ? { type: "tool-end", id, result: message } : { type: "shell", id, message };
    }
    case "custom": {
      const fact = entry.data;
      if (fact.kind === "decision") return { type: "decision", decision: fact.decision };
      if (fact.kind === "template") return { type: "typed", text: fact.typed };
      if (fact.kind === "process-end")
        return { type: "notice", level: fact.failed ? "warning" : "info", text: fact.text };
      if (fact.kind === "fold") return { type: "rebuild", rebuild: fact.rebuild };
      return fact.kind === "stop" ? { type: "stop", stop: fact.stop } : undefined;
    }
    case "custom_message": {
      const { details, content, display, customType } = entry;
      if (details?.kind === "attachment") return { type: "attachment", id, source: details.source };
      if (details?.kind === "untrusted") return { type: "untrusted-prompt", id, content };
      const text = `${details?.source ?? customType}: ${oneLine(textOf(content), 200)}`;
      return display ? { type: "notice", level: "info", text } : undefined;
    }
    case "compaction":
      if (entry.details) return { type: "rebuild", rebuild: entry.details.rebuild };
      return { type: "summary", id, text: `Compacted at ${grouped(entry.tokensBefore)} tokens.` };
    case "branch_summary":
      return { type: "summary", id, text: `Summary of a branch that was left: ${oneLine(entry.summary, 200)}` };
    case "usage":
      return entry.kind === REFRESH_KIND ? { type: "refresh", cost: entry.usage.cost.total } : undefined;
    default:
      return undefined;
  }
}

/** The log does not store a call's kind, so for a past call it is inferred from the tool's name. */
const KINDS = new Map<string, Intent["kind"]>([
  ["read", "read"],
  ["search", "search"],
  ["bash", "execute"],
  ...["recall", "note", "memory", "delegate", "ask"].map((name) => [name, "think"] as const),
]);

/** The events of past entries, oldest first, so that a front end draws them as it did when they happened. */
export function* eventsOf(entries: Iterable<Entry>): Generator<SessionEvent, undefined> {
  let open: ToolCall[] = [];
  function start(call: ToolCall, details: ToolDetails = {}): Event {
    const { command } = call.arguments;
    const { title = typeof command === "string" ? `$ ${commandLine(command, 200)}` : undefined, files = [] } = details;
    const kind = changesFiles(call) ? "edit" : KINDS.get(call.name);
    return toolStart(call, { kind, title, reads: files.map(({ path }) => path) });
  }
  for (const entry of entries) {
    const event = eventOf(entry);
    if (event?.type === "tool-end") {
      const call = open.find(({ id }) => id === event.result.toolCallId);
      open = open.filter((other) => other !== call);
      if (call) yield start(call, event.result.details);
    } else if (event?.type === "reply" || event?.type === "prompt") {
      for (const call of open) yield start(call);
      open = event.type === "reply" ? callsOf(event.message) : [];
    }
    if (event) yield event;
  }
  for (const call of open) yield start(call);
}
