import { isDeepStrictEqual } from "node:util";
import { HOOK } from "../../context/wording.ts";
import type { CommandHook, HookEvent } from "../../foreign/settings/command-hook.ts";
import { fileStats } from "../../host/files.ts";
import { shownPath, slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { readText } from "../../host/text/text-file.ts";
import type { HookVerdict } from "../../loop/guard.ts";
import { imagesOf, type ToolCall, type ToolResultMessage, textContent, textOf } from "../../model/messages.ts";
import { asString, type Fields } from "../../parse/fields.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { mayRun } from "../../permissions/decide-command.ts";
import { matchesHost, matchesPath, parseRule, ruleForTool } from "../../permissions/rules.ts";
import type { Dispatcher } from "./dispatch.ts";
import type { HookReply } from "./reply.ts";
import { responseText, type ToolUse, toolResponse, toolUses, withInputs } from "./tool-uses.ts";

type CallSite = { dispatcher: Dispatcher; places: Places; call: ToolCall; signal: AbortSignal };

/** PreToolUse. An objection wins over a question, and a call is approved only if every part of it is. */
export async function beforeUse(site: CallSite): Promise<HookVerdict | undefined> {
  const { dispatcher, places, call } = site;
  const uses = toolUses(call, places);
  const inputs: Fields[] = [];
  const answers: HookReply["permission"][] = [];
  for (const use of uses) {
    const replies = await runFor(site, "PreToolUse", use, {});
    const objections = replies.flatMap(({ hook, objection }) => (objection ? HOOK.refusal(hook.name, objection) : []));
    if (objections.length > 0) return { veto: objections.join("\n") };
    if (dispatcher.halt) return { veto: dispatcher.halt.message };
    inputs.push(replies.findLast(({ updatedInput }) => updatedInput)?.updatedInput ?? use.input);
    const given = replies.flatMap(({ permission }) => permission ?? []);
    answers.push(given.find(({ verdict }) => verdict === "ask") ?? given[0]);
  }
  const permission =
    answers.find((each) => each?.verdict === "ask") ?? (answers.every(Boolean) ? answers[0] : undefined);
  if (uses.every(({ input }, index) => isDeepStrictEqual(input, inputs[index]))) return { permission };
  const changed = withInputs(call, uses, inputs);
  return changed ? { permission, arguments: changed } : { veto: HOOK.cannotRewrite };
}

/** PostToolUse or PostToolUseFailure. An objection cannot undo the call, so the model is told of it. */
export async function afterUse(site: CallSite, result: ToolResultMessage): Promise<ToolResultMessage> {
  const { dispatcher, places, call, signal } = site;
  let text = textOf(result.content);
  for (const use of toolUses(call, places, true)) {
    const path = use.name === "Write" || use.name === "Edit" ? asString(use.input.file_path) : "";
    const contents = (): string | undefined => (path && fileStats(path)?.isFile() ? readText(path) : undefined);
    const before = contents();
    const replies = result.isError
      ? await runFor(site, "PostToolUseFailure", use, { error: text, is_interrupt: signal.aborted })
      : await runFor(site, "PostToolUse", use, { tool_response: toolResponse(use, text) });
    for (const { hook, objection, updatedOutput } of replies) {
      if (objection) dispatcher.object(hook, objection);
      if (updatedOutput !== undefined) text = responseText(updatedOutput);
    }
    if (replies.length > 0 && contents() !== before)
      dispatcher.tell(replies.map(({ hook }) => hook.name).join(", "), HOOK.changedFile(shownPath(path, places)));
  }
  if (text === textOf(result.content)) return result;
  // The hook may be there to take secrets out, so `recall` must not give the old text.
  const details = { ...result.details, fullOutput: undefined };
  return { ...result, content: [...textContent(text), ...imagesOf(result.content)], details };
}

function runFor(site: CallSite, event: HookEvent, use: ToolUse, fields: Fields): Promise<HookReply[]> {
  const { dispatcher, call, signal } = site;
  // Scripts that were written while Agent was called Task still test for that name.
  const isOld = use.name === "Agent" && dispatcher.matching(event, "Agent").every(({ matcher }) => !matcher);
  const name = isOld && dispatcher.matching(event, "Task").some(({ matcher }) => matcher) ? "Task" : use.name;
  const names = [use.name, call.name, ...(use.name === "Agent" ? ["Task"] : [])];
  const hooks = dispatcher.matching(event, ...names).filter((hook) => applies(hook, use, site));
  return dispatcher.run(hooks, { tool_name: name, tool_input: use.input, tool_use_id: call.id, ...fields }, signal);
}

/** Whether the hook's `if` covers this use. */
function applies({ only }: CommandHook, { name, input }: ToolUse, { call, places }: CallSite): boolean {
  const roots = { workspace: slashed(places.workspace), home: slashed(places.userHome) };
  const access = name === "Write" || name === "Edit" ? "edit" : "read";
  const path = slashed(asString(input.file_path ?? input.path));
  const covers = (text: string): boolean => {
    const rule = parseRule(text);
    if ("problem" in rule) return true;
    const tool = name === "Agent" ? `${call.name}:${input.subagent_type}` : call.name;
    if (rule.pattern === undefined) return ruleForTool([rule], tool) !== undefined;
    if (name === "Bash") return mayRun(rule, asString(input.command));
    const host = orUndefined(() => new URL(asString(input.url)).hostname);
    if (rule.name === "host") return host !== undefined && matchesHost(rule.pattern, host, 443);
    return rule.name === access && path !== "" && matchesPath(rule.pattern, path, roots);
  };
  return only?.some(covers) ?? true;
}
