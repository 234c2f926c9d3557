import type { Arguments } from "../arguments.ts";
import { tell } from "../output.ts";
import { Stage } from "./stage.ts";

const SIGNALS = { SIGINT: 130, SIGTERM: 143, SIGHUP: 129 } as const;

/** The editor is drawn first. The agent is loaded, and the session opened, while the user types. */
export async function runTerminal(args: Arguments): Promise<number> {
  const stage = new Stage();
  process.on("exit", () => stage.screen.release());
  for (const [signal, status] of Object.entries(SIGNALS)) process.on(signal, () => stage.quit(status));
  // The terminal has gone, as when its window is closed.
  for (const stream of [process.stdin, process.stdout]) stream.on("error", () => stage.quit(SIGNALS.SIGHUP));
  stage.screen.take();
  const { status, farewell } = await loadConversation()
    .then((holdConversation) => holdConversation(stage, args))
    .finally(() => stage.close());
  if (farewell) tell(farewell);
  return status;
}

/** Loading blocks the process, so it goes in two steps, and keys are echoed before each. */
async function loadConversation(): Promise<typeof import("./opening.ts").holdConversation> {
  const echo = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  await echo();
  await import("./markdown.ts");
  await echo();
  return (await import("./opening.ts")).holdConversation;
}
