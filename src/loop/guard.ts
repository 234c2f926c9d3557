import type { Decision } from "../log/facts.ts";
import type { ToolCall, ToolResultMessage } from "../model/messages.ts";
import type { Change, Intent } from "./tool.ts";

/** Who asked for a call: the model, a command template, or the user with `!command`. */
export type Caller = "model" | "template" | "user";

/** Decides whether a call may run. It is asked about every call, one at a time, and its answer is logged. */
export type Guard = (
  call: ToolCall,
  intent: Intent,
  signal: AbortSignal,
  caller: Caller,
  permission?: HookPermission,
) => Promise<Omit<Decision, "callId">>;

export type CallVerdict = { veto: string } | { arguments: Record<string, unknown> };

/** A hook's word on a call. `allow` spares the user a question, as an allow rule would, and `ask` adds one. */
export type HookPermission = { verdict: "allow" | "ask"; reason: string };

export type HookVerdict = { veto: string } | { arguments?: Record<string, unknown>; permission?: HookPermission };

/** What extensions and command hooks do around each call. */
export type CallHooks = {
  /** Whether any code would run in that hook for this call. If so, the workspace is recorded around it. */
  runs(hook: "beforeCall" | "afterCall", call: ToolCall, caller: Caller): boolean;
  beforeCall(call: ToolCall, caller: Caller, signal: AbortSignal): Promise<HookVerdict | undefined>;
  /** Gives the result as it is to be logged. */
  afterCall(call: ToolCall, result: ToolResultMessage, caller: Caller, signal: AbortSignal): Promise<ToolResultMessage>;
};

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

/** With `always`, a `prefix` such as `git push` allows every command that starts with those words of this one. */
export type Answer = { allow: "once" | "always"; prefix?: string } | { allow: "no"; reason?: string };

export type Approve = (question: Question, signal: AbortSignal) => Answer | Promise<Answer>;
