import { join } from "node:path";
import type { IgnoreFile } from "../../host/ignore-file.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { listUnused, listUsed, type Reading, warnOfUnused } from "./setup.ts";

/** Each file's agent, by its key in `otherAgents`. All are in the syntax of `.gitignore`. */
const AGENTS = { ".cursorignore": "cursor", ".geminiignore": "gemini", ".aiexclude": "gemini" };

/** The files in which a project hides paths from Cursor and Gemini. They only restrict, so they need no yes. */
export function readIgnoreFiles(reading: Reading, switches: Record<string, boolean | undefined>): IgnoreFile[] {
  const found: IgnoreFile[] = [];
  for (const folder of reading.folders) {
    for (const [name, agent] of Object.entries(AGENTS)) {
      const path = join(folder, name);
      const file = readTextFile(path);
      if (!file) continue;
      if (switches[agent] === false) listUnused(reading, path, `otherAgents.${agent} is false`);
      else if ("problem" in file || file.cut)
        warnOfUnused(reading, path, `it hides nothing, since ${"problem" in file ? file.problem : "it is over 8 MB"}`);
      else {
        listUsed(reading, path, "in force: it hides files as .weftignore does");
        found.push({ path, text: file.text });
      }
    }
  }
  return found;
}
