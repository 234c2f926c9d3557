import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { textIn } from "../../app/attachments.ts";
import type { Screen } from "./screen.ts";

// The user's other programs: the clipboard and the text editor.

const CLIPBOARD_MS = 2000;

function clipboardPrograms(): [string, ...string[]][] {
  const { SSH_CONNECTION, WAYLAND_DISPLAY, DISPLAY } = process.env;
  if (SSH_CONNECTION) return [];
  if (process.platform === "darwin") return [["pbcopy"]];
  if (WAYLAND_DISPLAY) return [["wl-copy"]];
  return DISPLAY
    ? [
        ["xclip", "-selection", "clipboard"],
        ["xsel", "--clipboard", "--input"],
      ]
    : [];
}

/** Through the terminal, which works over SSH, and through the desktop's own program, since not every terminal will. */
export function copyText(text: string, screen: Screen): void {
  screen.terminal.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  for (const [program, ...args] of clipboardPrograms())
    if (
      spawnSync(program, args, { input: text, stdio: ["pipe", "ignore", "ignore"], timeout: CLIPBOARD_MS }).status === 0
    )
      return;
}

/** Lends the terminal to the user's editor, and gives the text as they saved it. */
export async function editElsewhere(text: string, screen: Screen): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === "win32" ? "notepad" : "vi");
  const folder = mkdtempSync(join(tmpdir(), "weft-prompt-"));
  const file = join(folder, "prompt.md");
  try {
    writeFileSync(file, text);
    screen.release();
    // The variable may hold arguments, so it takes a shell. The path reaches it as data.
    const command = `${editor} "${process.platform === "win32" ? "%WEFT_PROMPT%" : "$WEFT_PROMPT"}"`;
    const child = spawn(command, { shell: true, stdio: "inherit", env: { ...process.env, WEFT_PROMPT: file } });
    const status = await new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
    if (status !== 0)
      throw new Error(
        `${editor} ended with status ${status}, so the prompt is unchanged. Set EDITOR to choose another.`,
      );
    return textIn(readFileSync(file), "The prompt").replaceAll("\r\n", "\n").replace(/\n$/, "");
  } finally {
    screen.take();
    rmSync(folder, { recursive: true, force: true });
  }
}
