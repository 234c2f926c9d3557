import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { INSTRUCTION_FILES } from "../../context/wording.ts";
import type { PromptPart } from "../../log/facts.ts";
import { counted, firstFew, grouped, head, oneLine } from "../../text/strings.ts";
import type { Document, SizeLimit } from "./documents.ts";

const WINDOW_SHARE = 0.15;
/** With less room than this, a file's heading and the note of its cut would be all that is left of it. */
const LEAST_USEFUL_TOKENS = 100;
const SHARE_REACHED = "instruction files may take 15% of the window";

/**
 * Turns documents into prompt parts, cut to their own limits and to their common share of the window. Half of the share
 * is spread evenly, so that one huge file cannot push out the short ones. The rest is given out by rank.
 */
export function fit(documents: readonly Document[], window: number, warnings: string[]): PromptPart[] {
  let room = Math.floor(window * WINDOW_SHARE);
  const evenShare = room / 2 / documents.length;
  const claims = documents.map((document) => {
    const whole = partOf(document, withinLimit(document.text, document.limit), limitReached(document.limit));
    const wanted = estimateTokens(whole.text);
    const granted = wanted <= evenShare ? wanted : evenShare < LEAST_USEFUL_TOKENS ? 0 : Math.floor(evenShare);
    room -= granted;
    return { document, whole, wanted, granted };
  });
  for (const claim of claims.toSorted((a, b) => b.document.rank - a.document.rank)) {
    const granted = Math.min(claim.wanted, claim.granted + room);
    if (granted < Math.min(claim.wanted, LEAST_USEFUL_TOKENS)) continue;
    room -= granted - claim.granted;
    claim.granted = granted;
  }
  const parts = claims.map(({ document, whole, wanted, granted }): PromptPart => {
    if (granted === wanted) return whole;
    if (granted === 0) return { ...whole, text: "", status: "skipped", reason: SHARE_REACHED };
    const frame = estimateTokens(partOf(document, "", SHARE_REACHED).text) + 4;
    const kept = headWithin(withinLimit(document.text, document.limit), Math.max(0, granted - frame));
    return partOf(document, kept, SHARE_REACHED);
  });
  for (const { source, status, reason } of parts) {
    if (status === "clipped") warnings.push(`${source} was ${reason}. The model is told where to read on`);
  }
  const leftOut = parts.filter(({ status }) => status === "skipped").map(({ source }) => source);
  return leftOut.length === 0 ? parts : [...parts, pointerTo(leftOut, warnings)];
}

function pointerTo(sources: string[], warnings: string[]): PromptPart {
  const list = firstFew(sources, 8);
  warnings.push(`There was no room for ${list}: ${SHARE_REACHED}`);
  return {
    layer: "instruction-files",
    source: `no room for ${sources[0]}${sources.length > 1 ? " and others" : ""}`,
    text: INSTRUCTION_FILES.leftOut(list),
    status: "included",
    reason: `names the ${counted(sources.length, "file")} left out`,
  };
}

function limitReached({ kilobytes, lines }: SizeLimit): string {
  return `the limit for this file is ${lines ? `${lines} lines or ` : ""}${kilobytes} KB`;
}

/** Bytes are counted as UTF-8, so that a file is cut at the same place however it was saved. */
function withinLimit(text: string, { kilobytes, lines }: SizeLimit): string {
  const start = lines ? text.split("\n", lines).join("\n") : text;
  const bytes = kilobytes * 1024;
  if (Buffer.byteLength(start) <= bytes) return start;
  return head(start, new TextEncoder().encodeInto(start, new Uint8Array(bytes)).read);
}

/** `start` is as much of the document's text as there is room for. */
function partOf(document: Document, start: string, cause: string): PromptPart {
  const { source, text, title, scope, reason } = document;
  const heading = `# ${title} ${oneLine(source, 1000)}${scope ? `, ${scope}` : ""}\n\n`;
  const part = { layer: "instruction-files", source } as const;
  if (!document.cut && start.length >= text.trimEnd().length) {
    return { ...part, text: heading + trimmed(text), status: "included", reason };
  }
  const endsAtLineLimit = start.split("\n").length === document.limit.lines && text[start.length] === "\n";
  const kept = endsAtLineLimit ? `${start}\n` : toBoundary(start);
  const line = (document.linesBefore ?? 0) + kept.split("\n").length;
  return {
    ...part,
    text: `${heading}${trimmed(kept)}\n\n${INSTRUCTION_FILES.cut(source, line)}`,
    status: "clipped",
    reason: `cut at line ${grouped(line)}: ${cause}`,
  };
}

/** Cuts at the last section, paragraph or line break, taking the first kind that loses at most a third of the text. */
function toBoundary(start: string): string {
  const ends = ["\n#", "\n\n", "\n"].map((boundary) => start.lastIndexOf(boundary) + 1);
  const end = ends.find((each) => each > (start.length * 2) / 3);
  return start.slice(0, end);
}

function trimmed(text: string): string {
  return text.replace(/^\n+/, "").trimEnd();
}
