// Makes docs/images/terminal-{dark,light}.png: the built command in a pseudo-terminal, with a scripted model.
// Usage: node scripts/screenshots.mjs [FOLDER [COLUMNS [ROWS [KEYS...]]]]. Needs Chromium and DejaVu Sans Mono.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { createJiti } from "jiti";
import { chromium } from "playwright-core";

const { startChatServer } = await createJiti(import.meta.url).import("../test/support/servers/chat.ts");
const [folder = "docs/images", columns = "100", rows = "36", ...moreKeys] = process.argv.slice(2);
const THEMES = { dark: { paper: "#16191f", ink: "#dde1e7" }, light: { paper: "#ffffff", ink: "#1f242c" } };

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
const FILES = {
  "package.json": '{ "name": "shop", "type": "module", "scripts": { "test": "node test/cart.js" } }',
  "AGENTS.md": lines(60, (index) => `- Rule ${index}: keep money in whole cents, and round once, at the end.`),
  "src/prices.js": lines(240, (index) => `export const item${index} = { cents: ${199 + index * 25}, taxed: true };`),
  "src/cart.js": `export function total(items, discount = 0) {
  const cents = items.reduce((sum, item) => sum + item.cents, 0);
  return cents - discount * 100;
}
`,
  "test/cart.js": `import assert from "node:assert";
import { total } from "../src/cart.js";
for (const [name, discount, cents] of [["takes a percentage off", 10, 1799], ["never goes below zero", 120, 0]]) {
  assert.equal(total([{ cents: 1999 }], discount), cents);
  console.log("✓", name);
}
`,
};
const EDIT = {
  oldText: "  return cents - discount * 100;",
  newText: "  const share = 1 - Math.min(discount, 100) / 100;\n  return Math.round(cents * share);",
};
const REPLIES = [
  { calls: ["src/prices.js", "src/cart.js"].map((path) => ({ name: "read", arguments: { path } })) },
  {
    thinking: "The discount is taken as dollars, but the callers pass a percentage.",
    calls: [{ name: "edit", arguments: { path: "src/cart.js", edits: [EDIT] } }],
  },
  { calls: [{ name: "bash", arguments: { command: "npm test --silent" } }] },
  {
    text: `\`total\` took the discount as dollars. It is now a **percentage**:

- It is capped at 100, so a cart never costs less than nothing.
- It rounds once, at the end, as \`AGENTS.md\` asks.

\`\`\`js
total([{ cents: 1999 }], 10); // 1799
\`\`\``,
  },
];

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function play({ paper }) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "weft-screenshot-")));
  const cwd = join(home, "shop");
  const env = { PATH: process.env.PATH, HOME: home, TERM: "xterm-256color", COLORTERM: "truecolor", LANG: "C.UTF-8" };
  const replies = [...REPLIES];
  const server = await startChatServer({ window: 32_000, respond: () => replies.shift() ?? { text: "Done." } });
  const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 0 };
  const models = [{ id: "scripted", contextWindow: 32_000, maxTokens: 4000, cost }];
  const demo = { baseUrl: server.url, api: "openai-completions", apiKey: "none", models };
  put(join(home, ".weft/models.json"), JSON.stringify({ providers: { demo } }));
  for (const [path, text] of Object.entries(FILES)) put(join(cwd, path), text);
  for (const command of ["init -q -b main", "add .", "-c user.name=weft -c user.email=weft@localhost commit -qm Start"])
    execFileSync("git", command.split(" "), { cwd, env });

  const size = { cols: Number(columns), rows: Number(rows) };
  const term = new xterm.Terminal({ ...size, allowProposedApi: true });
  const child = spawn(process.execPath, [resolve("dist/cli.cjs")], { ...size, cwd, env });
  term.parser.registerOscHandler(11, () => child.write(`\x1b]11;rgb:${paper.match(/\w\w/g).join("/")}\x07`) ?? true);
  term.onData((reply) => child.write(reply));
  let lastOutput = Date.now();
  child.onData((data) => {
    lastOutput = Date.now();
    term.write(data);
  });
  for (const keys of ["", "A 10% coupon takes $10 off. Fix it.\\r", ...moreKeys]) {
    child.write(JSON.parse(`"${keys}"`));
    do await pause(1500);
    while (Date.now() - lastOutput < 1000);
  }
  const html = screenHtml(term.buffer.active, size);
  await new Promise((exited) => {
    child.onExit(exited);
    child.kill();
  });
  await server.close();
  rmSync(home, { recursive: true, force: true });
  return html;
}

function screenHtml(buffer, { cols, rows }) {
  const colour = (value) => (value < 0 ? "" : `#${value.toString(16).padStart(6, "0")}`);
  let html = "";
  for (let y = 0; y < rows; y++) {
    html += "<div>";
    for (let x = 0; x < cols; x++) {
      const cell = buffer.getLine(buffer.baseY + y).getCell(x);
      const style = [
        `width:${cell.getWidth() * 9}px;color:${colour(cell.getFgColor())};background:${colour(cell.getBgColor())}`,
        cell.isBold() && "font-weight:bold",
        cell.isItalic() && "font-style:italic",
        cell.isUnderline() && "text-decoration:underline",
        x === buffer.cursorX && y === buffer.cursorY && "box-shadow:inset 2px 0 var(--ink)",
      ];
      html += `<span style="${style.filter(Boolean).join(";")}">${cell.getChars().replace(/[<&]/, (mark) => `&#${mark.charCodeAt(0)};`)}</span>`;
    }
    html += "</div>";
  }
  return html;
}

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
for (const [name, theme] of Object.entries(THEMES)) {
  const page = await browser.newPage();
  await page.setContent(`<style>
    main { --ink: ${theme.ink}; width: max-content; padding: 4px 20px 16px; color: var(--ink); background: ${theme.paper};
      font: 15px/19px "DejaVu Sans Mono", "Noto Sans CJK SC", monospace; white-space: pre }
    div { display: flex; height: 19px }
  </style><main>${await play(theme)}</main>`);
  await page.locator("main").screenshot({ path: join(folder, `terminal-${name}.png`) });
}
await browser.close();
