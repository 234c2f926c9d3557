import type { Draft, Entry } from "../../log/entries.ts";
import { factDraft } from "../../log/entries.ts";
import type { Explanation } from "../../report/explain.ts";
import type { FileDiff } from "../history/file-diffs.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import type { LiveSession } from "../session/session.ts";

/** One option of a choice. Picking it runs `command`, so every front end can offer it, if only as a line to type. */
export type Option = { label: string; description?: string; command: string; current?: boolean };

/** What a command asks the front end to do. A front end does the parts that it can, in this order. */
export type Outcome = {
  /** Go on in this session. `submit` has closed the old one. */
  session?: LiveSession;
  /** The active branch has changed, so the transcript must be drawn again. */
  moved?: true;
  /** Files were read again, so a front end should read its own too. */
  reloaded?: true;
  /** Plain text to show, laid out for a fixed-width font. */
  text?: string;
  diff?: FileDiff[];
  /** A model's text. */
  markdown?: string;
  /** A subagent's log, to page through. */
  steps?: { title: string; entries: Entry[] };
  /** To show as `weft context` does. */
  context?: Explanation;
  choose?: { title: string; options: Option[] };
  /** Text to put in the editor. */
  draft?: string;
  /** Text for the clipboard. */
  copy?: string;
  /** Text that `submit` takes as if the user had typed it as a prompt. No front end sees it. */
  prompt?: string;
  /** A turn to run, with `LiveSession.send`. */
  send?: Pick<PromptRequest, "input" | "before" | "expand" | "terms" | "firstStep">;
  /** The names of the files that the prompt attached with `@`. */
  mentioned?: string[];
  /** A `!command` ran, and failed. */
  failed?: boolean;
  quit?: true;
};

/** A slash command. It is written once, and works in every front end. A mistake of the user's is a `UsageError`. */
export type SlashCommand = {
  name: string;
  description: string;
  /** How its arguments are written: `[focus]`. */
  hint?: string;
  /** It only gives a prompt to `send`, and changes nothing, so a report may run it. */
  onlyPrompts?: true;
  run(session: LiveSession, args: string): Outcome | Promise<Outcome>;
};

/** Records which command a prompt came from, and what the user typed. */
export function origin(source: string, typed: string): Draft {
  return factDraft({ kind: "template", source, typed: typed.trim() });
}
