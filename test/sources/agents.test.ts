import { join } from "node:path";
import { expect, test } from "vitest";
import { placesOf } from "../../src/app/settings/places.ts";
import { agentParts, findAgents } from "../../src/sources/agents.ts";
import { startScan } from "../../src/sources/scan.ts";
import { scratch } from "../support/scratch.ts";

const agent = (header: string) => `---\n${header}\n---\nBody\n`;

async function find(project: Record<string, string | Uint8Array>, own: Record<string, string> = {}) {
  const home = scratch(own);
  const scan = startScan(placesOf({ workspace: scratch(project), env: { HOME: home } }), false, {
    plugins: [
      {
        name: "kit",
        variables: { CLAUDE_PLUGIN_ROOT: home },
        skills: [],
        commands: [],
        agents: [join(home, "plugin")],
      },
    ],
  });
  const agents = await findAgents(scan);
  return { agents, scan };
}

test("the project's agent wins, a plugin's has its prefix, and every other file is accounted for", async () => {
  const { agents, scan } = await find(
    {
      ".weft/agents/a.md": agent("description: weft's"),
      ".claude/agents/other.md": agent("name: A\ndescription: Claude Code's"),
      ".claude/agents/README.md": "# Our agents",
      ".claude/agents/broken.md": agent("name: broken"),
    },
    {
      ".claude/agents/b.md": agent("description: mine"),
      "plugin/a.md": agent("description: theirs\nhooks:\n  Stop: []"),
    },
  );
  expect(agents.map(({ name, description, header }) => [name, description, header])).toEqual([
    ["a", "weft's", undefined],
    ["b", "mine", undefined],
    ["kit:a", "theirs", undefined],
  ]);
  expect(scan.skipped).toHaveLength(3);
  expect(scan.warnings).toEqual([expect.stringContaining("broken.md")]);
});

test.each([
  "tools: Read, Bash(git log, diff *), Grep",
  "tools: Read Bash(git log, diff *) Grep",
  'tools: [Read, "Bash(git log, diff *)", Grep]',
  "Tools:\n  - Read\n  - Bash(git log, diff *)\n  - Grep",
])("%j is a list of three, beside a description that is not valid YAML", async (tools) => {
  const text = agent(`description: Use when: asked\n${tools}`).replaceAll("\n", "\r\n");
  const { agents } = await find({ ".claude/agents/a.md": Buffer.from(`\ufeff${text}`, "utf16le") });
  expect(agents).toMatchObject([{ description: "Use when: asked", tools: ["Read", "Bash(git log, diff *)", "Grep"] }]);
});

test("a long list is shortened to its budget, and still names every agent", async () => {
  const many = Array.from({ length: 40 }, (_, n) => [
    `.claude/agents/a${n}.md`,
    agent(`description: ${"Does much. ".repeat(100)}`),
  ]);
  const [list] = agentParts((await find(Object.fromEntries(many))).agents, [], 100_000);
  expect(list.status).toBe("clipped");
  expect(list.text.match(/^- a\d+: Does/gm)).toHaveLength(40);
});
