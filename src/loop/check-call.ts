import { argumentText } from "../context/calls.ts";
import { holdsStub } from "../context/rebuild/fold.ts";
import { REJECTION } from "../context/wording.ts";
import { factDraft } from "../log/entries.ts";
import type { Decision } from "../log/facts.ts";
import type { ToolCall, ToolDetails } from "../model/messages.ts";
import { problemsText } from "../parse/parse.ts";
import { messageOf } from "../text/strings.ts";
import { suggestion } from "../text/suggest.ts";
import type { Caller, HookPermission } from "./guard.ts";
import type { Intent, Tool, ToolOutput } from "./tool.ts";
import type { CallEnv } from "./turn.ts";

/** A call that may go on to the guard. `effective` is the call with any changes that an extension made. */
export type ValidCall = {
  call: ToolCall;
  effective: ToolCall;
  tool: Tool;
  args: unknown;
  intent: Intent;
  permission?: HookPermission;
};

/** A call that will not run, with the output that says why. */
export type RejectedCall = { call: ToolCall; output: ToolOutput };

export function reject(call: ToolCall, rejected: ToolDetails["rejected"], content: string): RejectedCall {
  return { call, output: { content, isError: true, details: { rejected } } };
}

export function logDecision({ journal }: CallEnv, { id }: ToolCall, decision: Omit<Decision, "callId">): void {
  journal.append(factDraft({ kind: "decision", decision: { callId: id, ...decision } }));
}

/** Finds the tool, asks the `beforeCall` hooks, validates the arguments, and learns what the call would touch. */
export async function checkCall(
  env: CallEnv,
  call: ToolCall,
  caller: Caller,
  fixedArguments?: ToolCall["arguments"],
): Promise<ValidCall | RejectedCall> {
  if (call.fault) return reject(call, "bad-arguments", REJECTION.malformed(call.fault));
  const tools = env.tools();
  const called = tools.find(({ name }) => name === call.name);
  if (!called) {
    const names = tools.filter(({ hidden }) => !hidden).map(({ name }) => name);
    return reject(call, "unknown-tool", REJECTION.unknownTool(suggestion(call.name, names), names));
  }

  const normalised = { ...call, ...(await called.interpret?.(call.arguments)) };
  const work = { caller, signal: env.signal, intents: [], hook: env.hooks.runs("beforeCall", normalised, caller) };
  const verdict = await env.record(work, () => env.hooks.beforeCall(normalised, caller, env.signal));
  if (verdict && "veto" in verdict) {
    logDecision(env, call, { verdict: "refused", by: "extension", reason: verdict.veto });
    return reject(call, "refused", verdict.veto);
  }
  const changed = verdict?.arguments;
  if (changed) {
    const reason = `changed the arguments to ${JSON.stringify(changed)}`;
    logDecision(env, call, { verdict: "allowed", by: "extension", reason });
  }
  const effective = changed ? { ...normalised, arguments: changed } : normalised;
  const { name, arguments: args } = changed ? effective : call;
  const tool = tools.find((known) => known.name === name) ?? called;

  try {
    const parsed = await tool.parse({ ...args, ...fixedArguments });
    if ("problems" in parsed)
      return reject(call, "bad-arguments", REJECTION.wrongArguments(tool.name, problemsText(parsed)));
    const intent = tool.describe(parsed.value);
    const mayWrite = intent.kind === "edit" || intent.kind === "execute";
    if (mayWrite && caller === "model" && holdsStub(argumentText(effective), env.journal.view.items))
      return reject(call, "bad-arguments", REJECTION.holdsStub);
    return { call, effective, tool, args: parsed.value, intent, permission: verdict?.permission };
  } catch (error) {
    return reject(call, "bad-arguments", messageOf(error));
  }
}
