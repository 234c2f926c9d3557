// Adds the lines of GLOSSARY.md ("term: meaning") whose term a prompt uses, each once in a session.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Extension } from "weft-agent";

export default ({ workspace }: { workspace: string }): Extension => {
  const path = join(workspace, "GLOSSARY.md");
  const unsent = new Set(existsSync(path) ? readFileSync(path, "utf8").split(/\r?\n/) : []);
  return {
    apiVersion: 1,
    beforeTurn(prompt) {
      const used = [...unsent].filter((line) => {
        const term = /^([^:]+):/.exec(line)?.[1];
        return term && prompt.toLowerCase().includes(term.trim().toLowerCase());
      });
      for (const line of used) unsent.delete(line);
      return used.join("\n");
    },
  };
};
