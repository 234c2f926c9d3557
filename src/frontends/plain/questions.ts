import type { AskUser, InquiryAnswer } from "../../loop/ask.ts";
import type { Answer, Approve } from "../../loop/guard.ts";
import { prefixesOf } from "../../permissions/prefixes.ts";
import { table } from "../../text/table.ts";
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
    const prefixes = prefixesOf(always);
    const widen = prefixes.length > 0 ? ", a: and the command's first words" : "";
    tell(`${questionTitle(question)} ${reason}\nAnswer y${offer}${widen}, n, or n: and a reason.`);
    const line = await lines.next("? ", signal);
    const [, word = "", why] = /^(y|yes|a|always|n|no)(?:\s*[:,]\s*(.*))?$/i.exec(line?.trim() ?? "") ?? [];
    if (/^n/i.test(word)) return { allow: "no", reason: why };
    if (word && !why) return { allow: /^a/i.test(word) && offer ? "always" : "once" };
    if (/^a/i.test(word) && why && prefixes.includes(why)) return { allow: "always", prefix: why };
    if (line) lines.putBack(line);
    return { allow: "no" };
  };
}

/** As above, a line that is no answer is kept as a prompt. So free text needs a mark, which no prompt has by accident. */
export function inquireByLine(lines: Lines): AskUser {
  return async (inquiry, signal): Promise<InquiryAnswer> => {
    const { title, detail, choices = [], several, freeText, draft } = inquiry;
    if (draft !== undefined) return "unanswered";
    const rows = choices.map(({ label, description }, index) => [`  ${index + 1}`, label, description ?? ""]);
    const ways = [
      choices.length > 0 && (several ? "numbers such as 1,3 (0 for none)" : "a number"),
      freeText && "a: and your text",
    ];
    const how = `Answer ${ways.filter(Boolean).join(", ")}, or n to decline.`;
    tell([title, detail, table(rows), how].filter(Boolean).join("\n"));
    for (;;) {
      const line = await lines.next("? ", signal);
      const typed = line?.trim() ?? "";
      if (/^no?$/i.test(typed)) return "declined";
      if (freeText && /^a\s*:/i.test(typed)) return { chosen: [], text: typed.replace(/^a\s*:\s*/i, "") };
      if (choices.length === 0 || !/^\d[\d\s,]*$/.test(typed)) {
        if (line) lines.putBack(line);
        // A script may not know of the question. A person who passes over it has not agreed to anything.
        return process.stdin.isTTY ? "declined" : "unanswered";
      }
      const numbers = new Set(typed === "0" ? [] : typed.match(/\d+/g)?.map(Number));
      const chosen = [...choices.keys()].filter((index) => numbers.has(index + 1));
      if (chosen.length === numbers.size && (several || chosen.length === 1)) return { chosen, text: "" };
      tell(`That is not one of the choices. ${how}`);
    }
  };
}
