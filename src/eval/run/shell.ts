import { onAbortOrTimeout } from "../../host/async.ts";
import type { Places } from "../../host/places.ts";
import { startChild } from "../../host/process/child.ts";
import { shellLaunch } from "../../host/process/shell.ts";
import type { ShellWrapper } from "../../host/process/shell-wrapper.ts";
import { tail } from "../../text/strings.ts";

export type ScriptResult = { ok: boolean; output: string };

const TIME_LIMIT_SECONDS = 600;
const KEPT_CHARACTERS = 4000;

/** Runs one of a task's scripts, which fails at its first failing line. It keeps the end of the output. */
export async function runScript(
  script: string,
  { workspace, env }: Pick<Places, "workspace" | "env">,
  { signal, wrap, seconds = TIME_LIMIT_SECONDS }: { signal: AbortSignal; wrap?: ShellWrapper; seconds?: number },
): Promise<ScriptResult> {
  const command = `set -eo pipefail; ${script}`;
  const plain = shellLaunch(command, env);
  const launch = (await wrap?.(plain, { command, unsandboxed: false, background: false, signal })) ?? plain;
  const decoder = new TextDecoder();
  let output = "";
  const child = startChild(launch, {
    cwd: workspace,
    stdin: false,
    onData(bytes: Buffer): void {
      output = tail(output + decoder.decode(bytes, { stream: true }), KEPT_CHARACTERS);
    },
  });
  let late = false;
  const unwatch = onAbortOrTimeout(signal, seconds * 1000, (timedOut) => {
    late ||= timedOut;
    void child.stop();
  });
  try {
    const { code } = await child.ended;
    const notes = [output.trimEnd(), launch.finish?.(code, output), late && `It was stopped after ${seconds} s.`];
    return { ok: code === 0 && !late, output: notes.filter(Boolean).join("\n") };
  } finally {
    unwatch();
    await child.stop();
  }
}
