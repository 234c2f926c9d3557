import { type SpawnSyncOptions, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MOST_ATTACHED_BYTES, textIn } from "../../app/prompt/attachments.ts";
import { imageSize } from "../../context/tokens/images.ts";
import type { Screen } from "./screen.ts";

// The user's other programs: the clipboard and the text editor.

const CLIPBOARD_MS = 3000;

let imageFolder: string | undefined;

function clipboardPrograms(): [string, ...string[]][] {
  const { SSH_CONNECTION, WAYLAND_DISPLAY, DISPLAY } = process.env;
  if (SSH_CONNECTION) return [];
  if (process.platform === "darwin") return [["pbcopy"]];
  if (WAYLAND_DISPLAY) return [["wl-copy"]];
  if (!DISPLAY) return [];
  return [
    ["xclip", "-selection", "clipboard"],
    ["xsel", "--clipboard", "--input"],
  ];
}

/** Copies both through the terminal, which works over SSH, and through the desktop, since some terminals ignore it. */
export function copyText(text: string, screen: Screen): void {
  screen.terminal.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  const options: SpawnSyncOptions = { input: text, stdio: ["pipe", "ignore", "ignore"], timeout: CLIPBOARD_MS };
  for (const [program, ...args] of clipboardPrograms()) if (spawnSync(program, args, options).status === 0) return;
}

function imagePrograms(): [string, ...string[]][] {
  if (process.platform === "darwin") return [["osascript", "-e", "the clipboard as «class PNGf»"]];
  if (process.platform !== "win32")
    return [
      ["wl-paste", "--type", "image/png"],
      ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    ];
  const script =
    "$m = New-Object IO.MemoryStream; (Get-Clipboard -Format Image).Save($m, [Drawing.Imaging.ImageFormat]::Png); " +
    "$m.WriteTo([Console]::OpenStandardOutput())";
  return [["powershell", "-NoProfile", "-Command", script]];
}

/** Saves the clipboard's image to a file that lasts until weft exits, and gives its path. */
export function clipboardImage(): string | undefined {
  for (const [program, ...args] of imagePrograms()) {
    const { status, stdout } = spawnSync(program, args, { timeout: CLIPBOARD_MS, maxBuffer: 2 * MOST_ATTACHED_BYTES });
    if (status !== 0) continue;
    // AppleScript prints the bytes in hexadecimal.
    const bytes = program === "osascript" ? Buffer.from(/PNGf(\w+)/.exec(String(stdout))?.[1] ?? "", "hex") : stdout;
    if (!imageSize(bytes)) continue;
    imageFolder ??= folderUntilExit();
    const file = join(imageFolder, `image-${readdirSync(imageFolder).length + 1}.png`);
    writeFileSync(file, bytes);
    return file;
  }
  return undefined;
}

function folderUntilExit(): string {
  const folder = mkdtempSync(join(tmpdir(), "weft-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Lends the terminal to the user's editor, and gives the text as they saved it, or as it was if they interrupt it. */
export async function editElsewhere(text: string, screen: Screen, what = "prompt"): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === "win32" ? "notepad" : "vi");
  const folder = mkdtempSync(join(tmpdir(), "weft-prompt-"));
  const file = join(folder, `${what}.md`);
  try {
    writeFileSync(file, text);
    screen.release();
    // The variable may hold arguments, so it takes a shell. The path reaches it as data.
    const command = `${editor} "${process.platform === "win32" ? "%WEFT_PROMPT%" : "$WEFT_PROMPT"}"`;
    const child = spawn(command, { shell: true, stdio: "inherit", env: { ...process.env, WEFT_PROMPT: file } });
    const status = await new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
    if (status === null) return text;
    if (status !== 0)
      throw new Error(
        `${editor} ended with status ${status}, so the ${what} is unchanged. Set EDITOR to choose another.`,
      );
    return textIn(readFileSync(file), `The ${what}`).replaceAll("\r\n", "\n").replace(/\n$/, "");
  } finally {
    screen.take();
    rmSync(folder, { recursive: true, force: true });
  }
}
