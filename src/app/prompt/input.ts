import { imageProblem } from "../../context/tokens/images.ts";
import { HEADING } from "../../context/wording.ts";
import { type Draft, noticeDraft } from "../../log/entries.ts";
import { type Content, type ImageBlock, textContent } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import type { TextFilter } from "../safety/text-filter.ts";

/** Text from somewhere other than the user, such as a file. The model is told that it is data. */
export type Attachment = { type: "attachment"; source: string; text: string };

export type InputBlock = { type: "text"; text: string } | ImageBlock | Attachment;
export type Input = string | readonly InputBlock[];

const MOST_CHARACTERS = 32 * 1024 * 1024;

export function blocksOf(input: Input): readonly InputBlock[] {
  return typeof input === "string" ? [{ type: "text", text: input }] : input;
}

/** The user's own words in an input. */
export function wordsIn(input: Input): string {
  return blocksOf(input)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");
}

/** An image that follows only attachments would become a second prompt with no words, so it moves ahead of them. */
export function withImagesAfterWords(blocks: readonly InputBlock[]): InputBlock[] {
  const end = blocks.findLastIndex(({ type }) => type === "text") + 1;
  const after = (wanted: InputBlock["type"]): InputBlock[] => blocks.slice(end).filter(({ type }) => type === wanted);
  return [...blocks.slice(0, end), ...after("image"), ...after("attachment")];
}

function filledBlocks(input: Input): InputBlock[] {
  return blocksOf(input).filter((block) => block.type !== "text" || block.text.trim());
}

export function isEmpty(input: Input): boolean {
  return filledBlocks(input).length === 0;
}

/**
 * The entries for an input, in order. Attachments pass through `filter`, and so does the text of an `untrusted` prompt.
 * An input with only attachments gets a line of text, so that it starts a turn.
 */
export function inputDrafts(input: Input, filter: TextFilter, untrusted = false): Draft[] {
  checkSendable(input);
  const blocks = filledBlocks(input);
  const admit = (text: string, source: string): string => {
    const redacted = filter.redact(text);
    filter.warnOfInjection(redacted, source);
    return redacted;
  };
  const drafts: Draft[] = [];
  const run: Content = [];
  const endRun = (): void => {
    const content = run.splice(0);
    if (content.length === 0) return;
    if (untrusted) drafts.push(noticeDraft({ kind: "untrusted", source: "an untrusted prompt", content }));
    else drafts.push({ type: "message", message: { role: "user", content, timestamp: Date.now() } });
  };
  const onlyAttachments = blocks.every((block) => block.type === "attachment");
  if (onlyAttachments && blocks.length > 0) run.push({ type: "text", text: HEADING.onlyAttachments });
  for (const block of blocks) {
    if (block.type === "attachment") {
      endRun();
      const { source, text } = block;
      drafts.push(noticeDraft({ kind: "attachment", source, content: textContent(admit(text, source)) }));
    } else {
      run.push(block.type === "text" && untrusted ? { type: "text", text: admit(block.text, "the prompt") } : block);
    }
  }
  endRun();
  return drafts;
}

/** Throws a `UsageError` for an input that is too large, or holds an image that models do not take. */
export function checkSendable(input: Input): void {
  let characters = 0;
  for (const block of blocksOf(input)) {
    if (block.type !== "image") characters += block.text.length;
    const problem = block.type === "image" ? imageProblem(Buffer.from(block.data, "base64")) : undefined;
    if (problem) throw new UsageError(`An image in the prompt cannot be sent: ${problem}`);
  }
  if (characters > MOST_CHARACTERS)
    throw new UsageError("The prompt is over 32 MB. Put it in a file, and ask for that to be read");
}
