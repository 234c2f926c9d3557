import { join } from "node:path";
import { calls, code, runCommand, startAgent } from "../support/agent.ts";
import { put } from "../support/scratch.ts";

/** A session in a small window that has been through folds, checkpoints, a changed prompt, a pin and a resume. */
export async function eventfulSession() {
  const names = Array.from({ length: 12 }, (_, n) => `f${n}.ts`);
  const files = Object.fromEntries(names.map((name, n) => [name, code(`f${n}`, 200)]));
  const world = await startAgent(
    { ...files, "AGENTS.md": "Indent with tabs.\nName things plainly.\n" },
    { script: { model: { contextWindow: 20_000 } } },
  );
  let { session } = world;
  for (const [turn, path] of names.entries()) {
    if (turn === 2) put(join(world.workspace, "AGENTS.md"), "Indent with spaces.\nName things plainly.\n");
    if (turn === 3) await runCommand(session, `/pin ${session.view.items[0]?.id}`);
    if (turn === 8) await session.compact();
    if (turn === 4 || turn === 10) {
      await session.close();
      session = await world.open({ resume: session.id });
    }
    world.script({ thinking: `About ${path}.`, ...calls("read", { path }) }, `Read ${path}.`);
    await session.send(`Read ${path}`);
  }
  const branch = [...session.log.history()].reverse();
  return { ...world, session, branch, sent: world.requests.filter(({ purpose }) => purpose === "turn") };
}
