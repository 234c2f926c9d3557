import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expandHome } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { LiveSession } from "../session/session.ts";
import { attachedFile } from "./attachments.ts";
import type { InputBlock } from "./input.ts";

const MOST_LISTED = 100_000;
const LISTING_MS = 5000;
const MENTION = /(?<![\w@/.+-])@(?="([^"\n]{1,240})"|([^\s"]{1,240}))/g;

/** The files that a prompt names with `@`, by name. A word that is no file, such as a decorator, is only a word. */
export function mentionedFiles(text: string, { workspace, userHome }: Places): Map<string, InputBlock> {
  const files = new Map<string, InputBlock>();
  for (const [, quoted, word = ""] of text.matchAll(MENTION)) {
    // The sentence may go on without a space: `@a.ts,` or `@a.ts的`.
    const names = quoted
      ? [quoted]
      : [word, word.replace(/[,;:!?.)\]'`]+$/, ""), /^.*?\.\w+(?=[^\w./-])/.exec(word)?.[0]];
    for (const name of new Set(names)) {
      const path = name && expandHome(name, userHome);
      const file = path && attachedFile(workspace, path);
      if (!name || !file) continue;
      files.set(name, file);
      break;
    }
  }
  return files;
}

/** What `@` can complete to: the workspace's files and folders that are not ignored, the shallowest first. */
export async function mentionablePaths({ placesForChildren, resources }: LiveSession): Promise<string[]> {
  const { workspace, env } = placesForChildren;
  const { rgPath } = await import("@vscode/ripgrep");
  const args = ["--files", "--no-config", "--hidden", "--glob=!.git", "--no-require-git", "--path-separator=/"];
  const child = spawn(rgPath, args, {
    cwd: workspace,
    env,
    stdio: ["ignore", "pipe", "ignore"],
    timeout: LISTING_MS,
    windowsHide: true,
  });
  const lines = createInterface({ input: child.stdout });
  child.on("error", () => lines.close());
  const byDepth: string[][] = [];
  const seen = new Set<string>();
  for await (const file of lines) {
    if (resources.ignores(join(workspace, file))) continue;
    let path = "";
    for (const [depth, part] of file.split(/(?<=\/)/).entries()) {
      path += part;
      byDepth[depth] ??= [];
      if (!seen.has(path)) byDepth[depth].push(path);
      seen.add(path);
    }
    if (seen.size >= MOST_LISTED) break;
  }
  child.kill();
  return byDepth.flatMap((paths) => paths.sort());
}
