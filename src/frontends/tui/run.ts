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
  // Closing the window raises several events at once, which must not count as a second request to quit.
  const hangUp = (): void => (layout.isLeaving ? undefined : layout.quit(SIGNAL_STATUS.SIGHUP));
  process.on("SIGHUP", hangUp);
  process.stdin.on("error", hangUp).on("end", hangUp);
  process.stdout.on("error", hangUp);
  // Reading the size of a closed window fails on stderr too, which unheard would end weft before it has cleaned up.
  process.stderr.on("error", () => {});
  layout.screen.take();
  const { status, resumeHint } = await loadChat()
    .then((runChat) => runChat(layout, args))
    .finally(() => layout.close());
  if (resumeHint) tell(resumeHint);
  return status;
}

/** Loading blocks the process, so it goes in two steps, and keys are echoed before each. */
async function loadChat(): Promise<typeof import("./opening.ts").runChat> {
  const echo = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  await echo();
  await import("./draw/markdown.ts");
  await echo();
  return (await import("./opening.ts")).runChat;
}
