import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Runtime } from "../../session/runtime.ts";

const MOST_LISTED = 100_000;
const LISTING_MS = 5000;

/** What `@` can complete to: the workspace's files and folders that are not ignored, the shallowest first. */
export async function mentionablePaths(runtime: Pick<Runtime, "childPlaces" | "resources">): Promise<string[]> {
  const { workspace, env } = runtime.childPlaces;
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
    if (runtime.resources.ignores(join(workspace, file))) continue;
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
