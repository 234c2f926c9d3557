import { argumentText } from "../context/calls.ts";
import { holdsStub } from "../context/rebuild/fold.ts";
import { HOLDS_STUB } from "../context/wording.ts";
import { factDraft } from "../log/entries.ts";
import type { Decision } from "../log/facts.ts";
import type { ToolCall, ToolDetails } from "../model/messages.ts";
import { messageOf } from "../text/strings.ts";
import { suggestion } from "../text/suggest.ts";
import type { Intent, Tool, ToolOutput } from "./tool.ts";
import type { Turn } from "./turn.ts";

/** A call that is ready to be judged, or one that already has its answer. `effective` has an extension's changes. */
export type CheckedCall =
  | { call: ToolCall; effective: ToolCall; tool: Tool; args: unknown; intent: Intent }
  | { call: ToolCall; output: ToolOutput };

export function rejection(rejected: NonNullable<ToolDetails["rejected"]>, content: string): ToolOutput {
  return { content, isError: true, details: { rejected } };
}

/** Finds the tool, checks the arguments, and learns what the call would touch. Nothing runs yet. */
export async function checkCall(turn: Turn, call: ToolCall): Promise<CheckedCall> {
  const reject = (...args: Parameters<typeof rejection>): CheckedCall => ({ call, output: rejection(...args) });
  if (call.fault) return reject("bad-arguments", `This call was not run: ${call.fault}`);
  const tools = turn.tools();
  const called = tools.find(({ name }) => name === call.name);
  if (!called) {
    const names = tools.filter(({ hidden }) => !hidden).map(({ name }) => name);
    return reject(
      "unknown-tool",
      `There is no such tool.${suggestion(call.name, names)} The tools are: ${names.join(", ")}.`,
    );
  }

  const meant = { ...call, ...(await called.interpret?.(call.arguments)) };
  const say = await turn.intercept(meant);
  if (say) {
    const decision: Decision =
      "veto" in say
        ? { callId: call.id, verdict: "refused", by: "extension", reason: say.veto }
        : {
            callId: call.id,
            verdict: "allowed",
            by: "extension",
            reason: `changed the arguments to ${JSON.stringify(say.arguments)}`,
          };
    turn.journal.append(factDraft({ kind: "decision", decision }));
    turn.emit({ type: "decision", decision });
    if ("veto" in say) return reject("refused", say.veto);
  }
  const effective = say ? { ...meant, ...say } : call;
  const tool = tools.find(({ name }) => name === effective.name) ?? called;

  try {
    const parsed = await tool.parse(effective.arguments);
    if ("problems" in parsed) {
      return reject(
        "bad-arguments",
        `Wrong arguments for ${tool.name}: ${parsed.problems.map(({ message }) => message).join("; ")}.`,
      );
    }
    const intent = tool.describe(parsed.value);
    const mayWrite = intent.kind === "edit" || intent.kind === "execute";
    if (mayWrite && holdsStub(argumentText(effective), turn.journal.view.items))
      return reject("bad-arguments", HOLDS_STUB);
    return { call, effective, tool, args: parsed.value, intent };
  } catch (error) {
    return reject("bad-arguments", messageOf(error));
  }
}
