import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { submit } from "../../src/app/commands/submit.ts";
import { textOf } from "../../src/model/messages.ts";
import { calls, startAgent } from "../support/agent.ts";
import { put, scratch } from "../support/scratch.ts";

const official = (name) => join(import.meta.dirname, `../../node_modules/@modelcontextprotocol/${name}/dist/index.js`);
export const EVERYTHING = official("server-everything");
export const FILESYSTEM = official("server-filesystem");

export function placesWith(files = {}, env = {}) {
  const root = scratch({ "project/.keep": "", ...files });
  const workspace = join(root, "project");
  return { workspace, userHome: root, weftHome: join(root, "home"), piHome: join(root, "pi"), env };
}

/** The config of a server that follows `plan`. Calling it again changes the plan and keeps the address. */
export function planned(folder, name, plan) {
  const file = join(folder, `${name}.plan.json`);
  put(file, JSON.stringify({ tools: [], ...plan }));
  return { command: process.execPath, args: [join(import.meta.dirname, "server.mjs"), file] };
}

/** Takes a call through a tool's three steps, as the loop does. */
export async function callTool(tools, name, input, signal = new AbortController().signal) {
  const tool = tools.find((tool) => tool.name === name);
  const parsed = await tool.parse(input);
  if ("problems" in parsed) return { problems: parsed.problems.map(({ message }) => message) };
  const intent = tool.describe(parsed.value);
  const output = await tool.run(parsed.value, { signal, onOutput() {}, askUser: async () => "unanswered" });
  return { intent, ...output, text: typeof output.content === "string" ? output.content : textOf(output.content) };
}

/** Starts the official server-everything on a port, and returns what stops it. */
export async function serveEverything(port, mode = "streamableHttp") {
  const child = spawn(process.execPath, [EVERYTHING, mode], {
    env: { PORT: port },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  const stop = () => child.kill("SIGKILL") && exited;
  onTestFinished(stop);
  await new Promise((resolve) => child.stderr.on("data", (text) => String(text).includes(`port ${port}`) && resolve()));
  return stop;
}

/** An agent in this process whose user gives `answers` in turn: the labels to pick, a text to type, or a function. */
export async function agentWith(mcpServers, answers = [], options = {}) {
  const asked = [];
  async function ask(inquiry, signal) {
    asked.push(inquiry);
    const next = answers.shift();
    const answer = typeof next === "function" ? await next(inquiry, signal) : next;
    if (answer === undefined) return "declined";
    if (typeof answer === "string") return { chosen: [], text: answer };
    return {
      chosen: answer.map((start) => inquiry.choices.findIndex(({ label }) => label.startsWith(start))),
      text: "",
    };
  }
  const agent = await startAgent({}, { mcpServers, ask, history: false, ...options });
  await agent.session.runtime.resources.mcp?.ready(20_000);
  return {
    ...agent,
    asked,
    answers,
    notices: () => agent.events.flatMap((event) => (event.type === "notice" ? [event.text] : [])),
    /** The text of the result that the model gets for a call. */
    async call(name, args = {}) {
      agent.script(calls(name, args));
      await agent.session.send("Go");
      return textOf(agent.events.findLast(({ type }) => type === "tool-end").result.content);
    },
    /** Runs a typed line, and any turn that it gives. */
    async type(line) {
      const outcome = await submit(agent.session, line, { commands: true, mentionsIn: line });
      if (outcome.send) await agent.session.send(outcome.send.input, outcome.send);
      return outcome.text;
    },
  };
}
