const MAX_CANDIDATES = 20;

/**
 * The stretches of a reply that may be its JSON answer, in groups from the likeliest down: all of it, its fenced
 * blocks (the last first), and what stands between brackets (the longest first). It takes linear time.
 */
export function jsonCandidates(reply: string): string[][] {
  const groups = [[reply], fenced(reply).reverse(), bracketed(reply).sort((a, b) => b.length - a.length)];
  return groups.map((group) => group.slice(0, MAX_CANDIDATES).map((text) => text.trim()));
}

function fenced(reply: string): string[] {
  const blocks: string[] = [];
  let open: { lines: string[]; json: boolean } | undefined;
  for (const line of [...reply.split("\n"), "```"]) {
    const language = /^(?:`{3,}|~{3,})([^`~]*)$/.exec(line.trim())?.[1];
    if (language === undefined) open?.lines.push(line);
    else if (!open) open = { lines: [], json: /^\s*(json\w?)?$/i.test(language) };
    else {
      if (open.json) blocks.push(open.lines.join("\n"));
      open = undefined;
    }
  }
  return blocks;
}

/** Finds only outermost values, even invalid ones, so that a nested value is never taken for the whole answer. */
function bracketed(reply: string): string[] {
  const spans: string[] = [];
  const opening = /\{\s*(?:["'}]|\/[/*]|\w+\s*:)|\[\s*(?:["{[\]\d-]|true|false|null)/g;
  for (let match = opening.exec(reply); match; match = opening.exec(reply)) {
    opening.lastIndex = endOfValue(reply, match.index);
    spans.push(reply.slice(match.index, opening.lastIndex));
  }
  return spans;
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  let quoted = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '"') quoted = !quoted;
    else if (quoted) index += character === "\\" ? 1 : 0;
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 0) return index + 1;
  }
  return text.length;
}
