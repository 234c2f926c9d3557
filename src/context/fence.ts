import { shortHash } from "../log/ids.ts";
import type { Content } from "../model/messages.ts";

// Outside text is wrapped in tags (a fence) and never escaped, so that the model reads exactly what a file holds.

/** A name for the tag that occurs nowhere in `text`, so that the text can neither close the fence nor reopen it. */
function tagFor(tag: string, text: string): string {
  if (!text.includes("<") || !new RegExp(`<[\\s/\\p{Cf}]{0,40}${tag}`, "iu").test(text)) return tag;
  const lower = text.toLowerCase();
  for (let seed = digest(text); ; seed = digest(seed)) {
    if (!lower.includes(seed)) return `${tag}-${seed}`;
  }
}

export function fence(tag: string, text: string): string {
  const name = tagFor(tag, text);
  return `<${name}>\n${text}\n</${name}>`;
}

/** Fences each text block of some content. */
export function fenceContent(tag: string, content: Content): Content {
  return content.map((block) => (block.type === "text" ? { type: "text", text: fence(tag, block.text) } : block));
}

/** `shortHash` in base 36. It is quick and stable, but not safe against deliberate collisions. */
export function digest(text: string): string {
  return Number.parseInt(shortHash(text), 16).toString(36).padStart(7, "0");
}
