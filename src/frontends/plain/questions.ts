import type { Answer, Approve } from "../../loop/guard.ts";
import { tell } from "../output.ts";
import { argumentsText, changesText, escapeControls, questionTitle } from "../question-text.ts";

export type Lines = {
  /** Undefined at the end of the input, or once `signal` aborts. `prompt` is shown to someone who is typing. */
  next(prompt: string, signal?: AbortSignal): Promise<string | undefined>;
  /** Makes `line` the next one. */
  putBack(line: string): void;
};

/** Asks on the next line. Any other line counts as no and is kept as a prompt, so a script never agrees by accident. */
export function askByLine(lines: Lines, workspace: string): Approve {
  return async (question, signal): Promise<Answer> => {
    const { command, changes, reason, always } = question;
    if (command !== undefined) tell(escapeControls(command));
    if (changes) tell(await changesText(changes, workspace));
    const given = argumentsText(question);
    if (given) tell(given);
    const offer = always.length > 0 ? `, a (always: ${always.join(", ")})` : "";
    tell(`${questionTitle(question)} ${reason}\nAnswer y${offer}, n, or n: and a reason.`);
    const line = await lines.next("? ", signal);
    const [, word = "", why] = /^(y|yes|a|always|n|no)(?:\s*[:,]\s*(.*))?$/i.exec(line?.trim() ?? "") ?? [];
    if (/^n/i.test(word)) return { allow: "no", reason: why };
    if (word && !why) return { allow: /^a/i.test(word) && offer ? "always" : "once" };
    if (line) lines.putBack(line);
    return { allow: "no" };
  };
}
