import type { CommandHook, HookEvent } from "../../foreign/settings/command-hook.ts";
import type { Exchange } from "../../host/process/exchange.ts";
import { asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";

/** What one run of a hook asks for. Each event takes the parts that make sense for it. */
export type HookReply = {
  hook: CommandHook;
  /** Why it objects, if it does. */
  objection?: string;
  /** Why everything must stop, if it must. */
  halt?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  warnings: string[];
  permission?: { verdict: "allow" | "ask"; reason: string };
  updatedInput?: Fields;
  updatedOutput?: unknown;
};

const OBJECTS = 2;
const PLAIN_CONTEXT: HookEvent[] = ["SessionStart", "UserPromptSubmit"];
const NO_REASON = "it gave no reason";

/** Reads an exit status and an output as Claude Code does: 2 objects, JSON says more, and a failure blocks nothing. */
export function replyOf(hook: CommandHook, { code, stdout, stderr }: Exchange): HookReply {
  const text = stdout.trim();
  const parsed = text.startsWith("{") ? fromJson(text) : undefined;
  const json = asRecord(parsed);
  const specific = asRecord(json.hookSpecificOutput);
  const decision = asString(specific.permissionDecision) || asString(json.decision);
  const reason = (asString(specific.permissionDecisionReason) || asString(json.reason)).trim();
  const isPlain = code === 0 && parsed === undefined && PLAIN_CONTEXT.includes(hook.event);
  const verdict = /^(allow|approve)$/.test(decision) ? "allow" : /^(ask|defer)$/.test(decision) ? "ask" : undefined;
  const denies = decision === "deny" || decision === "block";

  const warnings = [asString(json.systemMessage)];
  if (code !== 0 && code !== OBJECTS && parsed === undefined) {
    const said = oneLine(stderr, 300);
    warnings.push(`it failed${code === null ? "" : ` with status ${code}`}, and was passed over${said && `: ${said}`}`);
  } else if (parsed === undefined && code === 0 && !isPlain && /^\{|"(permissionD|d)ecision"\s*:/.test(text))
    warnings.push("its output is not one JSON object, and was passed over");
  else if (decision && !verdict && !denies) warnings.push(`its decision "${oneLine(decision, 40)}" is not known`);

  return {
    hook,
    objection: denies || code === OBJECTS ? (denies && reason) || stderr.trim() || reason || NO_REASON : undefined,
    halt: json.continue === false ? asString(json.stopReason).trim() || NO_REASON : undefined,
    context: (isPlain ? text : asString(specific.additionalContext).trim()) || undefined,
    warnings: warnings.filter(Boolean),
    permission: verdict && { verdict, reason: `The ${hook.name} says ${verdict}${reason ? `: ${reason}` : "."}` },
    updatedInput: isRecord(specific.updatedInput) ? specific.updatedInput : undefined,
    updatedOutput: specific.updatedToolOutput ?? specific.updatedMCPToolOutput ?? undefined,
  };
}
