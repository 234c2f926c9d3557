import { basename, join } from "node:path";
import { estimateTokens } from "../context/tokens/estimate.ts";
import { AGENTS } from "../context/wording.ts";
import type { PromptPart } from "../log/facts.ts";
import { printable } from "../text/printable.ts";
import { counted, grouped, oneLine } from "../text/strings.ts";
import { listField, parseFrontMatter, splitFrontMatter, textField } from "./front-matter.ts";
import { homeOf, withPluginPaths } from "./owners.ts";
import {
  filesUnder,
  type Origin,
  pluginOrigins,
  readWholeSource,
  resourceFolders,
  type Scan,
  skipAndWarn,
  skipHarmless,
  skipQuietly,
} from "./scan.ts";
import type { Skill } from "./skills/skills.ts";
import { type FileTerms, termsOf, toolsField } from "./terms.ts";

/** A subagent that the user has described in a Markdown file. Tools and models are named as the file names them. */
export type NamedAgent = {
  name: string;
  description: string;
  prompt: string;
  source: string;
  /** Its model, its `isolation` and its `disallowedTools`. */
  terms: FileTerms;
  /** Without a list it has them all. */
  tools?: string[];
  maxSteps?: number;
  /** The skills whose bodies it starts with. */
  skills: string[];
  readOnly: boolean;
  /** The front matter, if it has `hooks`. Those nest, so they are read when it runs. */
  header?: string;
  /** The keys of its front matter that would have an effect in Claude Code, and have none here. */
  unused: string[];
};

const UNUSED_KEYS = ["mcpServers", "memory", "effort", "background", "initialPrompt"];
const DESCRIPTION_LENGTHS = [1536, 300, 100, 0];
const WINDOW_SHARE = 0.02;
const LEAST_BUDGET = 300;
const MOST_BUDGET = 4000;

/** Of two agents with one name the first wins: the project's, then the user's. A plugin's is named `plugin:name`. */
export async function findAgents(scan: Scan): Promise<NamedAgent[]> {
  const folders = resourceFolders(scan, "workspace", {
    project: [".weft/agents", ".claude/agents"],
    user: [scan.places.weftHome, homeOf(scan, "claudeCode")].map((home) => join(home, "agents")),
  });
  const agents = new Map<string, NamedAgent>();
  for (const folder of [...folders, ...pluginOrigins(scan, "agents")]) {
    for (const origin of filesUnder(scan, folder, /\.md$/i)) {
      const agent = await readAgent(scan, origin);
      if (!agent) continue;
      const earlier = agents.get(agent.name.toLowerCase());
      if (earlier) skipQuietly(scan, origin, `the agent ${earlier.name} comes from ${earlier.source}`);
      else agents.set(agent.name.toLowerCase(), agent);
    }
  }
  return [...agents.values()];
}

async function readAgent(scan: Scan, origin: Origin): Promise<NamedAgent | undefined> {
  const { plugin } = origin;
  const file = readWholeSource(scan, origin);
  if (!file) return undefined;
  // Claude Code's own agents have colons in their descriptions, so invalid YAML is worth no warning here.
  const { fields, body } = await parseFrontMatter(file.text);
  const description = textField(fields, "description");
  if (!description) {
    const isNote = fields.size === 0 && !/^\s*---/.test(file.text);
    return (isNote ? skipHarmless : skipAndWarn)(scan, origin, "an agent needs front matter with a description");
  }
  const turns = textField(fields, "maxturns") || textField(fields, "max-turns");
  const maxSteps = /^[1-9]\d*$/.test(turns) ? Number(turns) : undefined;
  if (turns && !maxSteps)
    scan.warnings.push(`${file.source}: maxTurns must be a whole number above 0, and is not used`);
  const name = oneLine(printable(textField(fields, "name") || basename(origin.path).slice(0, -3)), 100).replaceAll(
    " ",
    "-",
  );
  const { header } = splitFrontMatter(file.text);
  const tools = toolsField(fields, "tools").map((rule) => withPluginPaths(rule, plugin));
  const isNone = Array.isArray(fields.get("tools"));
  return {
    name: plugin ? `${plugin.name}:${name}` : name,
    description: printable(description.replaceAll("\\n", " ")),
    prompt: withPluginPaths(body.trim(), plugin),
    source: file.source,
    terms: { ...termsOf(fields, origin, file), allowed: [], fork: undefined, hasHooks: false },
    tools: tools.length > 0 || isNone ? tools : undefined,
    maxSteps,
    skills: listField(fields, "skills"),
    unused: UNUSED_KEYS.filter((key) => new RegExp(`^${key}\\s*:`, "im").test(header ?? "")),
    readOnly: /^plan$/i.test(textField(fields, "permissionmode") || textField(fields, "permission-mode")),
    header: !plugin && /^hooks\s*:/im.test(header ?? "") ? header : undefined,
  };
}

/** The skills that run in a subagent. The model is offered them as agents. */
export function isForked({ forModel, terms }: Skill): boolean {
  return forModel && terms.fork !== undefined;
}

export const AGENT_LIST = "agents";

/** The list of agents, with descriptions as long as its budget allows, and a part for each one's own prompt. */
export function agentParts(agents: readonly NamedAgent[], skills: readonly Skill[], window: number): PromptPart[] {
  const all = [...agents, ...skills.filter(isForked)];
  if (all.length === 0) return [];
  const budget = Math.min(MOST_BUDGET, Math.max(LEAST_BUDGET, Math.floor(window * WINDOW_SHARE)));
  const lists = DESCRIPTION_LENGTHS.map((length) =>
    [
      AGENTS.list,
      ...all.map(({ name, description }) => `- ${name}${length ? `: ${oneLine(description, length)}` : ""}`),
    ].join("\n"),
  );
  const text = lists.find((list) => estimateTokens(list) <= budget) ?? lists.at(-1) ?? "";
  const whole = text === lists[0];
  const reason = `${counted(all.length, "agent")} for delegate${whole ? "" : `, with descriptions cut to fit ${grouped(budget)} tokens`}`;
  const layer = "workspace";
  return [
    { layer, source: AGENT_LIST, text, status: whole ? "included" : "clipped", reason },
    ...all.map(
      (each): PromptPart => ({
        layer,
        source: each.source,
        text: "",
        status: "deferred",
        reason: `goes to the subagent ${each.name} alone${"unused" in each && each.unused.length > 0 ? `; weft does not take over ${each.unused.join(", ")}` : ""}`,
      }),
    ),
  ];
}
