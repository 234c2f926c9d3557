import { expect, test } from "vitest";
import { planned } from "../../mcp/support.ts";
import { runCommand } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";
import { setUp, typed } from "./support.ts";

const INDEX = "~/.claude/plugins/installed_plugins.json";
const ROOT = "~/.claude/plugins/cache/market/cider/2";
const VARIABLE = "\u0024{CLAUDE_PLUGIN_ROOT}";
const cider =
  (more = {}) =>
  (at) => ({
    [INDEX]: { version: 2, plugins: { "cider@market": [{ scope: "user", installPath: at(ROOT) }] } },
    "~/.claude/plugins/cache/market/cider/1/commands/old.md": "Old",
    [`${ROOT}/commands/press.md`]: `Press $ARGUMENTS as @${VARIABLE}/how.txt says`,
    [`${ROOT}/how.txt`]: "SLOWLY",
    [`${ROOT}/skills/taste/SKILL.md`]: `---\ndescription: Tastes\n---\nRun ${VARIABLE}/sip`,
    [`${ROOT}/agents/judge.md`]: "---\nname: judge\ndescription: Judges\n---\nJudge",
    [`${ROOT}/guard.sh`]: "echo no spirits >&2; exit 2",
    [`${ROOT}/hooks/hooks.json`]: {
      hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: `sh ${VARIABLE}/guard.sh` }] }] },
    },
    [`${ROOT}/.mcp.json`]: { cellar: { ...planned(scratch(), "cellar", { tools: [] }), cwd: VARIABLE } },
    ...more,
  });
const commands = async ({ runtime }) => (await runtime.resources.templates()).map(({ name }) => name);

test("a plugin waits for a yes, and then its commands, skills, agents, hooks and servers work", async () => {
  const agent = await setUp(cider());
  const { session, call, at } = agent;
  expect(await commands(session)).toEqual([]);
  expect(await call("bash", { command: "echo ran" })).toBe("ran");
  expect((await runCommand(session, "/trust home")).text).toMatch(
    /plugin cider@market \(PreToolUse: sh guard\.sh, MCP server/,
  );

  expect(await commands(session)).toEqual(["cider:press"]);
  expect(await typed(agent, "/press pears")).toMatch(/Press pears.*SLOWLY/s);
  expect(await typed(agent, "/cider:taste")).toContain(`Run ${at(ROOT)}/sip`);
  expect(await call("bash", { command: "echo ran" })).toContain("no spirits");
  const { sources, mcpConfig } = session.runtime.resources;
  expect(sources.agents.map(({ name }) => name)).toContain("cider:judge");
  expect(mcpConfig.servers).toMatchObject([
    { name: "plugin_cider_cellar", address: { cwd: at(ROOT), env: { CLAUDE_PLUGIN_ROOT: at(ROOT) } } },
  ]);
});

test("its manifest may name it, move its commands and hold its hooks, but not point outside it", async () => {
  const manifest = {
    name: "perry",
    commands: ["./more/mash.md", "../1/commands"],
    hooks: { Stop: [{ hooks: [{ command: "true" }] }] },
  };
  const { session, warnings } = await setUp(
    cider({ [`${ROOT}/.claude-plugin/plugin.json`]: manifest, [`${ROOT}/more/mash.md`]: "Mash" }),
    { trust: true },
  );
  expect(await commands(session)).toEqual(["perry:mash"]);
  expect(session.runtime.resources.others.hooks.map(({ event }) => event)).toEqual(["Stop", "PreToolUse"]);
  expect(warnings()).toEqual([
    expect.stringMatching(/plugin\.json:3: commands names \.\.\/1\/commands, which is not in the plugin/),
  ]);
});

test("the user can turn it off, and a project only with a yes", async () => {
  const off = { enabledPlugins: { "cider@market": false } };
  const user = await setUp(cider({ "~/.claude/settings.json": off }), { trust: true });
  expect((await user.parts())[`${INDEX}: plugin cider@market`]).toBe("skipped: enabledPlugins turns it off");
  const { session } = await setUp(cider({ ".claude/settings.json": off }));
  await runCommand(session, "/trust home");
  expect(await commands(session)).toEqual(["cider:press"]);
  await runCommand(session, "/trust folder");
  expect(await commands(session)).toEqual([]);
});

test("its hooks have a data folder: Claude Code's if there is one, and otherwise one of weft's", async () => {
  const guard = { [`${ROOT}/guard.sh`]: 'cd "$CLAUDE_PLUGIN_DATA" && pwd >&2; exit 2' };
  for (const [home, more] of [
    [".weft", {}],
    [".claude", { "~/.claude/plugins/data/cider-market/state": "" }],
  ]) {
    const { call, at } = await setUp(cider({ ...guard, ...more }), { trust: true });
    expect(await call("bash", { command: "true" })).toContain(at(`~/${home}/plugins/data/cider-market`));
  }
});

test("a server of its that is turned off for the project does not start", async () => {
  const off = (at) => ({ projects: { [at(".")]: { disabledMcpServers: ["plugin:cider:cellar"] } } });
  const { session } = await setUp((at) => cider({ "~/.claude.json": off(at) })(at), { trust: true });
  expect(session.runtime.resources.mcpConfig.servers).toEqual([]);
});

test("the allowed-tools of its command may name its own script", async () => {
  const script = `sh ${VARIABLE}/set-up.sh`;
  const agent = await setUp(
    cider({
      [`${ROOT}/hooks/hooks.json`]: {},
      [`${ROOT}/set-up.sh`]: "echo READY",
      [`${ROOT}/commands/go.md`]: `---\nallowed-tools: ["Bash(${script}:*)"]\n---\n!\`${script} $ARGUMENTS\``,
    }),
    { trust: true, approval: "always" },
  );
  expect(await typed(agent, "/go now")).toContain("READY");
});

test("what is not taken over is named: a plugin among skills, output styles, and an agent's other keys", async () => {
  const { warnings, parts } = await setUp({
    "~/.claude/skills/kit/.claude-plugin/plugin.json": {},
    "~/.claude/skills/kit/hooks/hooks.json": {},
    ".claude/output-styles/terse.md": "Be terse.",
    ".claude/agents/judge.md": "---\ndescription: Judges\nmemory: project\n---\nJudge",
  });
  expect(warnings()).toEqual([expect.stringMatching(/^~\/.claude\/skills\/kit: only the skills/)]);
  expect(await parts()).toMatchObject({
    ".claude/output-styles": expect.stringContaining("does not take it over"),
    ".claude/agents/judge.md": expect.stringContaining("does not take over memory"),
  });
});
