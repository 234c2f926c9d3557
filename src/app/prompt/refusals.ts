import type { SessionEvent } from "../../loop/events.ts";
import { type ToolCall, textOf } from "../../model/messages.ts";

/** A call that a rule, a hook or the user stopped, or that needed a yes with nobody there to give it. */
export type RefusedCall = {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  reason: string;
  /** The session id of the subagent that made it, if one did. */
  subagent?: string;
};

/** A listener that adds each refused call to `refused`. */
export function collectRefusals(refused: RefusedCall[]): (event: SessionEvent) => void {
  const started = new Map<string, ToolCall>();
  return (event) => {
    if (event.type === "tool-start") started.set(event.call.id, event.call);
    if (event.type !== "tool-end" || event.result.details?.rejected !== "refused") return;
    const { toolCallId: id, toolName: name, content } = event.result;
    refused.push({ id, name, arguments: structuredClone(started.get(id)?.arguments ?? {}), reason: textOf(content) });
  };
}
