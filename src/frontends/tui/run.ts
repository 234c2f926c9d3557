import type { Arguments } from "../arguments.ts";
import { SIGNAL_STATUS, tell } from "../output.ts";
import { Layout } from "./layout.ts";

/** The editor is drawn first. The agent is loaded, and the session opened, while the user types. */
export async function runTerminal(args: Arguments): Promise<number> {
  const layout = new Layout();
  process.on("exit", () => layout.screen.release());
  process.on("SIGTERM", () => layout.quit(SIGNAL_STATUS.SIGTERM));
  // While the user's editor has the terminal, Ctrl+C is a signal, and is meant for that.
  process.on("SIGINT", () => (layout.screen.held || layout.isLeaving) && layout.quit(SIGNAL_STATUS.SIGINT));
  // A window that is closed shows in several ways at once, which must not count as being asked twice.
  const hangUp = (): void => (layout.isLeaving ? undefined : layout.quit(SIGNAL_STATUS.SIGHUP));
  process.on("SIGHUP", hangUp);
  process.stdin.on("error", hangUp).on("end", hangUp);
  process.stdout.on("error", hangUp);
  layout.screen.take();
  const { status, farewell } = await loadConversation()
    .then((holdConversation) => holdConversation(layout, args))
    .finally(() => layout.close());
  if (farewell) tell(farewell);
  return status;
}

/** Loading blocks the process, so it goes in two steps, and keys are echoed before each. */
async function loadConversation(): Promise<typeof import("./opening.ts").holdConversation> {
  const echo = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  await echo();
  await import("./draw/markdown.ts");
  await echo();
  return (await import("./opening.ts")).holdConversation;
}
