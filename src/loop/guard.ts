import type { Decision } from "../log/facts.ts";
import type { ToolCall } from "../model/messages.ts";
import type { Change, Intent } from "./tool.ts";

/** Decides whether a described call may run. The loop asks it about every call, one at a time, and logs the answer. */
export type Guard = (call: ToolCall, intent: Intent, signal: AbortSignal) => Promise<Omit<Decision, "callId">>;

/** Something that needs the user's yes. */
export type Question = {
  /** `host` is a sandboxed command that wants to reach `title`. */
  kind: "tool" | "host";
  callId?: string;
  title: string;
  /** Why it is being asked. */
  reason: string;
  command?: string;
  changes?: Change[];
  /** Those of a call that no command, change or path describes. Its title may hold only their start. */
  arguments?: Record<string, unknown>;
  /** The rules that answering `always` adds. None when it cannot be offered. */
  always: string[];
};

export type Answer = { allow: "once" | "always" } | { allow: "no"; reason?: string };

export type Approve = (question: Question, signal: AbortSignal) => Answer | Promise<Answer>;
