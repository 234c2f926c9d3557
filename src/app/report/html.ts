import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";

/** Text that stays text in an element or in a quoted attribute. */
export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

/** `body` is markup. `data` becomes the JSON text of the element `#data`, for `script` to read. */
export type Page = { title: string; body: string; style?: string; script?: string; data?: unknown };

/** Marks a page as weft's own, so that `checkReplaceable` lets it be overwritten. */
const GENERATOR = '<meta name="generator" content="weft">';

const BASE_STYLE = `
:root { color-scheme: light dark; --page: #f7f7f5; --card: #fff; --ink: #1d1f23; --dim: #62676f; --line: #e2e2de;
  --accent: #2f62d0; --good: #1a7f4b; --bad: #c4372b; --mono: ui-monospace, "SF Mono", Menlo, Consolas, monospace }
@media (prefers-color-scheme: dark) { :root { --page: #121316; --card: #1a1c20; --ink: #e6e7e9; --dim: #979da7;
  --line: #2c2f35; --accent: #7ba4ff; --good: #56c48c; --bad: #ff7d70 } }
* { box-sizing: border-box }
body { max-width: 76rem; margin: 0 auto; padding: 2rem 1.25rem; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif }
h1 { margin: 0; font-size: 1.45rem; line-height: 1.25; overflow-wrap: anywhere }
h2 { margin: 0 0 .6rem; font-size: 1rem }
section { min-width: 0; margin-top: 1rem; padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px;
  background: var(--card) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; border-top: 1px solid var(--line); text-align: left }
th { border-top: 0; color: var(--dim); font-size: .85em; font-weight: 500 }
.number { text-align: right; white-space: nowrap }
.dim { color: var(--dim) }
`;

/** One file that needs nothing else. Its policy lets no request out, and runs no script or style but its own. */
export function htmlPage({ title, body, style = "", script, data }: Page): string {
  const styles = unixLines(BASE_STYLE + style);
  const code = script && unixLines(script);
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${hashOf(styles)}`;
  return [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    GENERATOR,
    `<meta http-equiv="Content-Security-Policy" content="${policy}${code ? `; script-src ${hashOf(code)}` : ""}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${escapeHtml(title)}</title>`,
    `<style>${styles}</style>`,
    `<body>\n${body}`,
    data === undefined
      ? ""
      : `<script type="application/json" id="data">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>`,
    code ? `<script>${code}</script>` : "",
    "</body>\n</html>\n",
  ].join("\n");
}

/** A browser normalises line endings before it hashes a script or a style for the content security policy. */
function unixLines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

function hashOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** Throws unless the path is free, empty or an earlier report, so that no other file is overwritten. */
export function checkReplaceable(path: string): void {
  if (!existsSync(path)) return;
  const stats = statSync(path);
  if (stats.isDirectory()) throw new UsageError(`${path} is a folder. Name a file, such as report.html`);
  if (stats.isFile() && stats.size > 0 && !readFileSync(path).subarray(0, 200).includes(GENERATOR))
    throw new UsageError(`${path} exists and is not a report, so it was left alone. Name another file`);
}

/** Only its owner can read the file, since a page tells of their work. */
export function savePage(path: string, html: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, html, { mode: 0o600 });
  } catch (error) {
    throw new UsageError(`${path} cannot be written: ${messageOf(error)}. Name another file`);
  }
}
