// Runs 100 sessions at once, then prints what each saw and what is left open. It has to end by itself.
import { createAgent } from "weft-agent";
import { scriptedProvider } from "weft-agent/testing";

const model = scriptedProvider(({ messages }) => {
  const [tag] = /tag\d+x/.exec(JSON.stringify(messages));
  const steps = [
    { name: "write", arguments: { path: `${tag}.txt`, content: tag } },
    { name: "bash", arguments: { action: "start", command: `echo $$ > ${tag}.pid; exec sleep 300` } },
    { name: "bash", arguments: { command: `until [ -s ${tag}.pid ]; do sleep 0.2; done; cat ${tag}.txt` } },
  ];
  const step = steps[messages.filter(({ role }) => role === "assistant").length];
  return step ? { calls: [step] } : JSON.stringify(messages);
});
const globals = () => JSON.stringify([process.cwd(), process.env, process.eventNames().map(String)]);
const before = globals();
// Node opens stderr by itself when a socket is first closed, so that is done here, and not counted.
process.stderr.unref();
const agent = createAgent({ model, approval: "never", sandbox: false, prependWorkspaceInstructions: false });

const seen = await Promise.all(
  Array.from({ length: 100 }, async (_, n) => {
    const session = await agent.session();
    const events = [];
    for await (const event of session.prompt(`tag${n}x`)) events.push(event);
    const tags = [...new Set(JSON.stringify(events).match(/tag\d+x/g))];
    return { tags, file: session.file, stop: events.at(-1).stop.reason };
  }),
);
await agent.close();
await new Promise((resolve) => setTimeout(resolve));
await new Promise(setImmediate);
const left = { open: process.getActiveResourcesInfo(), globalsChanged: globals() !== before };
console.log(JSON.stringify({ seen, ...left }));
