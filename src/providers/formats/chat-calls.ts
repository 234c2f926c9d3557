import { asRecord, asString, type Fields } from "../../parse/fields.ts";
import { isClosed, type JsonScan, scanJson } from "../arguments.ts";
import type { PartialCall, PartialReply } from "../draft.ts";

type Fragment = { index: unknown; id: string; name: string; json: string };
type OpenCall = { call: PartialCall; index: unknown; state: JsonScan };

/**
 * Gives the function that adds one fragment of `tool_calls` to a draft. Servers repeat, omit and change both `index`
 * and `id`, so neither alone identifies a call. Wrongly joined fragments are not valid JSON, so they never run.
 */
export function callAssembler(draft: PartialReply): (fragment: Fields) => void {
  const calls: OpenCall[] = [];
  return (fragment) => {
    const { name, arguments: given } = asRecord(fragment.function);
    const json = typeof given === "object" && given !== null ? JSON.stringify(given) : asString(given);
    const piece = { index: fragment.index ?? undefined, id: asString(fragment.id), name: asString(name), json };
    let open = matchingCall(calls, piece);
    if (!open || startsAnother(open, piece)) {
      if (!piece.id && !piece.name && !json) return;
      open = { call: { type: "toolCall", id: "", name: "", json: "" }, index: piece.index, state: scanJson("") };
      calls.push(open);
      draft.blocks.push(open.call);
    }
    open.call.id ||= piece.id;
    open.call.name ||= piece.name;
    open.call.json += json;
    open.state = scanJson(json, open.state);
    const signature = asString(asRecord(asRecord(fragment.extra_content).google).thought_signature);
    if (signature) open.call.thoughtSignature = signature;
  };
}

function matchingCall(calls: readonly OpenCall[], piece: Fragment): OpenCall | undefined {
  const placed = (open: OpenCall): boolean => piece.index === undefined || open.index === piece.index;
  const named = (open: OpenCall): boolean => piece.id !== "" && open.call.id === piece.id;
  const match = calls.findLast((open) => placed(open) && named(open)) ?? calls.findLast(placed);
  if (match || piece.name) return match;
  // A nameless fragment at a new index continues an earlier call, unless it has a new id and its name comes later.
  return piece.id ? calls.findLast(named) : calls.at(-1);
}

function startsAnother({ call, state }: OpenCall, piece: Fragment): boolean {
  if (!piece.name || !call.name) return false;
  if (piece.name !== call.name) return true;
  const newId = piece.id !== "" && piece.id !== call.id;
  if (isClosed(state)) return piece.json.trim() !== "" || newId;
  // A new id starts another call if the arguments start afresh, or if both calls have none.
  return newId && (call.json !== "" ? /^\s*(\{|$)/.test(piece.json) : !piece.json);
}
