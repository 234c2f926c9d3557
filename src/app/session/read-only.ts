import type { View } from "../../context/view.ts";
import { WORKSPACE } from "../../context/wording.ts";
import { savedParts } from "../prompt/layers.ts";

/** Whether the session's last prompt ran read-only. Version 0.1 kept that only in the saved prompt. */
export function wasReadOnly(view: View): boolean {
  const saysSo = (): boolean =>
    savedParts(view).some(({ source, text }) => source === "environment" && text.includes(WORKSPACE.readOnly));
  return view.tally.readOnly ?? saysSo();
}

/** For a read-only session that is opened without that option. */
export function readOnlyEnded({ tally }: View): string {
  const unfinished = tally.active.length > 0 ? " With -p and no prompt, its last turn finishes read-only." : "";
  return `This session was read-only, but a new prompt can now change files. Pass --read-only to keep it so.${unfinished}`;
}
