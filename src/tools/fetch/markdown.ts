import { Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import Turndown from "turndown";
import { fencedCode } from "../../text/strings.ts";

/** `rest` holds the paragraphs that the extractor passed over, since it sometimes takes content for clutter. */
export type PageText = { main: string; rest: string };

/** What is used of an element. The DOM's own types are not loaded for Node. */
type Element = {
  nodeName: string;
  textContent: string;
  childNodes: ArrayLike<Element>;
  getAttribute(name: string): string | null;
  querySelector(selector: string): Element | undefined;
  closest(selector: string): Element | null;
};

const UNSEEN = /^(script|style|noscript|template|title|svg|iframe|button|select)$/i;
/** A table that holds one of these is a page's layout, and its cells become paragraphs. */
const LAYOUT = "table, pre, h1, h2, h3";

/** Runs no script and loads nothing. */
export function pageText(html: string, url: string): PageText {
  const { document } = parseHTML(html);
  const base = document.querySelector("base[href]")?.getAttribute("href");
  const converter = converterFor(absolute(base ?? url, url) ?? url);
  // The extractor would rearrange a highlighter's elements, and drop those of the class `comment`.
  for (const pre of document.querySelectorAll("pre")) pre.textContent = codeBlock(pre);
  const whole = converter.turndown(document.toString());
  // A page may leave out its body tag, which this parser does not add.
  const article = document.querySelector("body") && new Readability(document, { keepClasses: true }).parse();
  const text = article?.content && converter.turndown(article.content);
  if (!text) return { main: whole, rest: "" };
  const main = article.title ? `# ${article.title}\n\n${text}` : text;
  // The extractor changes the level of headings, and where paragraphs end.
  const linesOf = (markdown: string): string[] => markdown.split("\n").map((line) => line.replace(/^#+|\s+/g, ""));
  const kept = new Set(linesOf(main));
  const rest = whole.split("\n\n").filter((paragraph) => !linesOf(paragraph).every((line) => kept.has(line)));
  return { main, rest: rest.join("\n\n") };
}

function absolute(address: string | null, base: string): string | undefined {
  const url = address && !address.startsWith("#") && URL.canParse(address, base) && new URL(address, base);
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

function converterFor(base: string): Turndown {
  const converter = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---", br: "" });
  // The reader is a model, to which `snake\_case` is a different name.
  converter.escape = (text: string): string => text;
  const rule = (names: string[], replacement: (content: string, node: Element) => string): void =>
    void converter.addRule(names.join(), { filter: ({ nodeName }) => names.includes(nodeName), replacement });
  const inLayout = (node: Element): boolean => Boolean(node.closest("table")?.querySelector(LAYOUT));

  converter.addRule("unseen", { filter: ({ nodeName }) => UNSEEN.test(nodeName), replacement: () => "" });
  rule(["A"], (content, node) => {
    const address = absolute(node.getAttribute("href"), base);
    return address && content.trim() ? `[${content.trim().replace(/\s+/g, " ")}](${address})` : content;
  });
  rule(["IMG"], (_, node) => {
    const [alt, address] = [node.getAttribute("alt"), absolute(node.getAttribute("src"), base)];
    return alt && address ? `![${alt}](${address})` : (alt ?? "");
  });
  rule(["PRE"], (_, node) => `\n\n${node.textContent}\n\n`);
  rule(["TH", "TD"], (content, node) =>
    inLayout(node)
      ? `\n\n${content}\n\n`
      : ` ${content
          .trim()
          .replaceAll("|", "\\|")
          .replace(/\s*\n\s*/g, " ")} |`,
  );
  rule(["TR"], (content, node) => (inLayout(node) ? content : `\n|${content}`));
  rule(["THEAD", "TBODY", "TFOOT"], (content) => content);
  rule(["TABLE"], (content, node) => `\n\n${inLayout(node) ? content : withDivider(content)}\n\n`);
  return converter;
}

function withDivider(rows: string): string {
  return rows.replace(/^\|.*/m, (first) => `${first}\n|${" --- |".repeat(first.split(/(?<!\\)\|/).length - 2)}`);
}

function codeBlock(pre: Element): string {
  const classes = [pre.querySelector("code"), pre, pre.closest("div")]
    .map((node) => node?.getAttribute("class"))
    .join(" ");
  const [, language = ""] = /\b(?:language|lang|highlight-source)-([\w+#]+)/.exec(classes) ?? [];
  return fencedCode(codeIn(pre).trimEnd(), language);
}

/** Highlighters often end a line with an element, and no line break. */
function codeIn(node: Element): string {
  if (node.nodeName === "#text") return node.textContent;
  if (UNSEEN.test(node.nodeName)) return "";
  const text = Array.from(node.childNodes, codeIn).join("");
  return /^(BR|DIV|CODE)$/.test(node.nodeName) && !text.endsWith("\n") ? `${text}\n` : text;
}
