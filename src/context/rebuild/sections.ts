import { estimateTokens, headWithin } from "../tokens/estimate.ts";
import { SUMMARY } from "../wording.ts";

type Title = (typeof SUMMARY.titles)[number];
export type Sections = Map<Title, string>;

/** In the order of `SUMMARY.titles`. They cover pi's headings, and what models write when answering in Chinese. */
const HEADINGS = [
  /^(goals?|objectives?|目标)$/,
  /^(constraints?( (&|and) preferences)?|约束|限制)$/,
  /^((key )?decisions?|(关键)?决策|决定)$/,
  /^(progress|进展|进度)$/,
  /^(blockers?|blocked|阻碍|阻塞)$/,
  /^(next steps?|下一步|后续步骤)$/,
  /^((critical )?context|关键上下文|上下文)$/,
];

/** Reads a summary however its headings are formatted. Text under no known heading counts as critical context. */
export function parseSections(summary: string): Sections {
  const bodies = new Map<Title, string[]>();
  let title: Title = "Critical context";
  const thoughtEnd = summary.trimStart().startsWith("<think>") ? summary.indexOf("</think>") : undefined;
  const text = thoughtEnd === undefined ? summary : thoughtEnd < 0 ? "" : summary.slice(thoughtEnd + "</think>".length);
  for (const line of text.split(/\r?\n/)) {
    const [, name = "", rest = ""] =
      /^[#*_ \d.]{0,12}([^:：*_]{1,40})[*_]{0,2}(?:[:：][*_]{0,2}(.*))?$/.exec(line.trim()) ?? [];
    const heading = SUMMARY.titles[HEADINGS.findIndex((pattern) => pattern.test(name.trim().toLowerCase()))];
    title = heading ?? title;
    if (!bodies.has(title)) bodies.set(title, []);
    bodies.get(title)?.push(heading ? rest.trim() : line);
  }
  const sections = SUMMARY.titles.map((name) => [name, bodies.get(name)?.join("\n").trim() ?? ""] as const);
  return new Map(sections.filter(([, body]) => body));
}

/** The sections as Markdown within `tokens`. The short ones stay whole, and the long ones share the rest. */
export function sectionsText(sections: Sections, tokens: number): string {
  const bySize = [...sections].sort((a, b) => a[1].length - b[1].length);
  const fitted: Sections = new Map(sections);
  let left = tokens;
  bySize.forEach(([title, body], index) => {
    const kept = headWithin(body, Math.max(0, left / (bySize.length - index) - 8));
    fitted.set(title, kept === body || !kept ? kept : `${kept}…`);
    left -= estimateTokens(kept) + 8;
  });
  return [...fitted].flatMap(([title, body]) => (body ? [`### ${title}\n${body}`] : [])).join("\n");
}
