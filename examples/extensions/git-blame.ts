// A tool that says who last changed some lines, and a /why command that asks about them.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Extension } from "weft-agent";

export default ({ workspace }: { workspace: string }): Extension => ({
  apiVersion: 1,
  tools: [
    {
      name: "blame",
      description: "Show the commit, author and date that last changed ten lines of a file, from `line` on.",
      schema: {
        type: "object",
        properties: { path: { type: "string" }, line: { type: "integer", minimum: 1 } },
        required: ["path", "line"],
      },
      readOnly: true,
      async run({ path, line }: { path: string; line: number }, { signal }) {
        const args = ["blame", "--date=short", `-L${line},+10`, "--", path];
        return (await promisify(execFile)("git", args, { cwd: workspace, signal })).stdout;
      },
    },
  ],
  commands: [
    {
      name: "why",
      description: "Explain how FILE:LINE came to be",
      run: (place) => (place ? { prompt: `Use blame to explain why ${place} is as it is.` } : "Usage: /why FILE:LINE"),
    },
  ],
});
