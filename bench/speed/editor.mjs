// Times the interactive editor in a pseudo-terminal.

const pty = await import("@lydell/node-pty").catch(() => undefined);

/** Bracketed paste is turned on once the terminal has stopped echoing, so what shows after it is the agent's doing. */
const LISTENING = "\x1b[?2004h";
const WORD = "zebra";
const PATIENCE_MS = 30_000;

/** When a word that was typed at once is on the screen. Undefined with no pseudo-terminal. */
export async function editorReadyMs({ name, program, args, env }, cwd) {
  if (!pty) return undefined;
  const startedAt = performance.now();
  const child = pty.spawn(program, args, { cwd, cols: 100, rows: 30, env: { ...env, TERM: "xterm-256color" } });
  const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
  let output = "";
  let typed = false;
  let readyMs;
  child.onData((text) => {
    output += text;
    if (!typed && output.includes(LISTENING)) {
      typed = true;
      child.write(WORD);
    }
    if (readyMs === undefined && output.includes(WORD)) {
      readyMs = performance.now() - startedAt;
      child.kill("SIGTERM");
    }
  });
  await new Promise((resolve) => child.onExit(resolve));
  clearTimeout(timer);
  if (readyMs === undefined) throw new Error(`${name}'s editor did not show what was typed: ${output.slice(-500)}`);
  return readyMs;
}
