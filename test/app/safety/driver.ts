// Runs sessions for sandbox.test.ts in a process of their own, which can belong to another user and must end by itself.
import { createSafety } from "../../../src/app/safety/safety.ts";
import { startChild } from "../../../src/host/process/child.ts";
import { shellLaunch } from "../../../src/host/process/shell.ts";

const sessions = new Map();
const { signal } = new AbortController();

async function start(session, command, { background = false, unsandboxed = false }) {
  const { safety, places } = session;
  const intent = { kind: "execute", title: command, command, unsandboxed };
  const decision = await safety.guard({ id: "c1", name: "bash" }, intent, signal);
  if (decision.verdict !== "allowed") return { result: { decision } };
  const launch = await safety.wrap(shellLaunch(command, places.env), { command, unsandboxed, background, signal });
  let output = "";
  let onOutput = () => {};
  const printed = new Promise((resolve) => {
    onOutput = resolve;
  });
  const onData = (bytes) => {
    output += bytes;
    onOutput(output);
  };
  const child = startChild(launch, { cwd: places.workspace, stdin: background, onData });
  const result = child.ended.then(({ code }) => ({ decision, code, output, note: launch.finish?.(code, output) }));
  return { child, result, printed };
}

const actions = {
  open(id, places, policy, answer) {
    const seen = { notices: [], questions: [], hostDecisions: [] };
    const session = { places, policy, seen, servers: [] };
    const approve = (question) => seen.questions.push(question) && answer;
    session.safety = createSafety({
      places,
      policy: () => session.policy,
      approve: () => (answer ? approve : undefined),
      readable: () => [],
      onNotice: (text) => seen.notices.push(text),
      onHostDecision: (decision) => seen.hostDecisions.push(decision),
    });
    sessions.set(id, session);
  },
  set: (id, changes) => void Object.assign(sessions.get(id).policy, changes),
  seen: (id) => sessions.get(id).seen,
  run: async (id, command, options = {}) => (await start(sessions.get(id), command, options)).result,
  /** Gives the first output of a background command. */
  async serve(id, command) {
    const server = await start(sessions.get(id), command, { background: true });
    sessions.get(id).servers.push(server);
    return server.printed;
  },
  /** Stops a command as a timeout does, once it has printed something. */
  async interrupt(id, command) {
    const { child, printed, result } = await start(sessions.get(id), command, {});
    await printed;
    await child.stop();
    return result;
  },
  read: (id, path) =>
    sessions.get(id).safety.guard({ id: "c1", name: "read" }, { kind: "read", title: path, reads: [path] }, signal),
  async close(id) {
    const { servers, safety } = sessions.get(id);
    for (const { child, result } of servers.splice(0)) await Promise.all([child.stop(), result]);
    await safety.close();
  },
  signalListeners: () => process.listenerCount("SIGINT") + process.listenerCount("SIGTERM"),
};

process.on("message", async ({ ticket, action, args }) => {
  try {
    process.send({ ticket, value: await actions[action](...args) });
  } catch (error) {
    process.send({ ticket, error: error.stack });
  }
});
