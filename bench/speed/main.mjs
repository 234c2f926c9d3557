// Measures weft's speed, beside pi's if pi is on the PATH. docs/performance.md explains each figure.
// Usage: npm run bench -- [--rounds N] [GROUP...]
import { mkdtempSync, realpathSync, rmSync, truncateSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { agentAt, median, piVersion, UNGUARDED } from "./agents.mjs";
import { editorReadyMs } from "./editor.mjs";
import { multiplySession, SUMMARY, sourcePath, sourceText, writeRepository, writeSession } from "./fixtures.mjs";
import { historyRounds } from "./history.mjs";
import { startModel } from "./model.mjs";

const TASK = ["-p", "Go"];
const FILES = 100;

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const reads = (count) => times(count, (index) => ({ name: "read", path: sourcePath(index % FILES) }));

function check(holds, problem) {
  if (!holds) throw new Error(problem);
}

async function readSteps(agent, project, flags, count) {
  const { stepsMs, lastRequest } = await agent.run(project, [...flags, ...TASK], reads(count));
  check(lastRequest.includes(`file${(count - 1) % FILES}Item24`), `${agent.name} did not send the file that it read`);
  return stepsMs;
}

async function resume(agent, project, { file, size }) {
  const result = await agent.run(project, ["--session", file, ...TASK]);
  truncateSync(file, size);
  const whole = result.lastRequest.includes(SUMMARY) && result.lastRequest.includes("moduleItem149");
  check(whole, `${agent.name} resumed without the summary or the kept turns`);
  return result;
}

async function shellSteps(agent, project, flags) {
  const calls = times(21, (index) => ({ name: "bash", command: `sh -c 'echo $((1000 + ${index}))'` }));
  const { stepsMs, stderr, lastRequest } = await agent.run(project, [...flags, ...TASK], calls);
  if (stderr.includes("The sandbox cannot start")) return [];
  check(lastRequest.includes("1020"), `${agent.name} did not run the command: ${stderr.slice(-300)}`);
  return [stepsMs[0], median(stepsMs.slice(1))];
}

/** Each prepares what it needs, and returns one round. `note` takes a figure's name, its agent and its value. */
const GROUPS = {
  start:
    ({ agents, weft, node, project, note }) =>
    async () => {
      for (const agent of [...agents, node]) {
        const { firstMs, megabytes } = await agent.run(project, TASK);
        note("Start to first request, ms", agent, firstMs);
        note("Memory at that request, MB", agent, megabytes);
      }
      note("Start with no guard, ms", weft, (await weft.run(project, [...UNGUARDED, ...TASK])).firstMs);
      for (const agent of agents) note("Editor ready for typing, ms", agent, await editorReadyMs(agent, project));
      rmSync(join(weft.env.HOME, ".weft/cache"), { recursive: true, force: true });
      note("First start after an install, ms", weft, (await weft.run(project, TASK)).firstMs);
    },

  steps:
    ({ agents, weft, project, note }) =>
    async () => {
      for (const agent of agents) note("Read step, ms", agent, median(await readSteps(agent, project, [], 60)));
      note("Read step with no guard, ms", weft, median(await readSteps(weft, project, UNGUARDED, 60)));
      const long = await readSteps(weft, project, [], 2050);
      note("Read step 20, ms", weft, median(long.slice(10, 30)));
      note("Read step 2,000, ms", weft, median(long.slice(1950)));
    },

  shell:
    ({ agents, weft, project, note }) =>
    async () => {
      for (const agent of agents) {
        const [first, later] = await shellSteps(agent, project, agent === weft ? UNGUARDED : []);
        note("First shell step with no sandbox, ms", agent, first);
        note("Later shell step with no sandbox, ms", agent, later);
      }
      const [first, later] = await shellSteps(weft, project, []);
      note("First shell step in the sandbox, ms", weft, first);
      note("Later shell step in the sandbox, ms", weft, later);
    },

  resume({ agents, weft, project, scratch, note }) {
    const large = writeSession(join(scratch, "large.jsonl"), project, 100e6);
    const huge = writeSession(join(scratch, "huge.jsonl"), project, 1e9);
    const cases = [...agents.map((agent) => ["100 MB", agent, large]), ["1 GB", weft, huge]];
    return async () => {
      for (const [size, agent, session] of cases) {
        const { firstMs, megabytes } = await resume(agent, project, session);
        note(`Resume of ${size}, ms`, agent, firstMs);
        note(`Memory on resume of ${size}, MB`, agent, megabytes);
      }
    };
  },

  async sessions({ model, project, scratch, note }) {
    const weft = agentAt("weft", join(scratch, "crowded-home"), model);
    await readSteps(weft, project, [], 10);
    multiplySession(JSON.parse((await weft.run(project, ["sessions", "--json"])).stdout)[0], 5000);
    return async () => {
      const { totalMs, stdout } = await weft.run(project, ["sessions"]);
      check(stdout.trim().split("\n").length === 5000, "weft did not list every session");
      note("List of 5,000 sessions, ms", weft, totalMs);
      note("Start with -c among them, ms", weft, (await weft.run(project, ["-c", ...TASK])).firstMs);
    };
  },

  repository({ agents, scratch, note }) {
    const large = writeRepository(join(scratch, "large"), 100_000, () => "export {};\n");
    return async () => {
      for (const agent of agents) note("Start among 100,000 files, ms", agent, (await agent.run(large, TASK)).firstMs);
    };
  },

  history: historyRounds,
};

function row(label, cells) {
  return label.padEnd(60) + cells.map((cell) => cell.padStart(10)).join("");
}

function report(figures) {
  const shown = (value) => (value === undefined ? "-" : value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0));
  for (const [label, samples] of figures) {
    const [weft, pi, node] = ["weft", "pi", "node"].map((name) => median(samples[name] ?? []));
    console.log(row(label, [weft, pi, pi && weft / pi, node].map(shown)));
  }
}

const { values, positionals } = parseArgs({ options: { rounds: { type: "string" } }, allowPositionals: true });
const rounds = Number(values.rounds ?? 7);
const chosen = positionals.length > 0 ? positionals : Object.keys(GROUPS);
if (!Number.isInteger(rounds) || rounds < 1 || !chosen.every((name) => Object.hasOwn(GROUPS, name))) {
  console.error(`Usage: npm run bench -- [--rounds N] [${Object.keys(GROUPS).join("] [")}]`);
  process.exit(2);
}

const pi = piVersion();
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "weft-bench-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const model = await startModel();
const [node, ...agents] = ["node", "weft", ...(pi ? ["pi"] : [])].map((name) =>
  agentAt(name, join(scratch, `${name}-home`), model),
);
const project = writeRepository(join(scratch, "project"), FILES, (index) => sourceText(`file${index}`, 25));

console.log(`Node ${process.version}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
console.log(`${pi ? `pi ${pi}` : "pi is not on the PATH"}. Medians of ${rounds} rounds.\n`);
console.log(row("", ["weft", "pi", "weft/pi", "bare Node"]));
for (const agent of agents) await agent.run(project, TASK);
for (const name of chosen) {
  const figures = new Map();
  function note(label, agent, value) {
    const samples = figures.get(label) ?? {};
    figures.set(label, { ...samples, [agent.name]: [...(samples[agent.name] ?? []), value] });
  }
  const round = await GROUPS[name]({ agents, weft: agents[0], node, model, project, scratch, note });
  for (let count = 0; count < rounds; count++) await round();
  report(figures);
}
console.log(`\nThe load average was ${loadavg()[0].toFixed(1)} at the end.`);
model.close();
