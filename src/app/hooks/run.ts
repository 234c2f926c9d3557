import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { CommandHook, HookEvent } from "../../foreign/settings/command-hook.ts";
import { slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { exchange } from "../../host/process/exchange.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import { asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import { messageOf } from "../../text/strings.ts";
import { type HookReply, replyOf } from "./reply.ts";

const USUAL_SECONDS = 600;
const SECONDS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 1.5 };
const EXPORT_SECONDS = 30;

/** `exported` holds the variables that a SessionStart hook has set for later commands. It never rejects. */
export async function runHook(
  hook: CommandHook,
  input: Fields,
  { workspace, env: inherited }: Places,
  signal: AbortSignal,
): Promise<HookReply & { exported?: Record<string, string> }> {
  const { seconds = SECONDS[hook.event] ?? USUAL_SECONDS } = hook;
  const how = { cwd: resolve(workspace, hook.folder), input: `${JSON.stringify(input)}\n`, seconds, signal };
  const env = { ...inherited, ...hook.env };
  async function run(more?: Places["env"]): Promise<HookReply> {
    const ran = await exchange(hook.command, { ...how, env: { ...env, ...more } });
    if (signal.aborted) return { hook, warnings: [] };
    return ran.timedOut
      ? { hook, warnings: [`it was stopped after ${seconds} s, and passed over`] }
      : replyOf(hook, ran);
  }

  let folder: string | undefined;
  try {
    if (hook.event !== "SessionStart") return await run();
    folder = await mkdtemp(join(tmpdir(), "weft-exports-"));
    const file = join(folder, "env.sh");
    await writeFile(file, "");
    const reply = await run({ CLAUDE_ENV_FILE: file });
    const isEmpty = (await readFile(file)).length === 0;
    return isEmpty ? reply : { ...reply, exported: await exportsOf(file, how.cwd, env, signal) };
  } catch (error) {
    return { hook, warnings: [`it could not be run: ${messageOf(error)}`] };
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

/** Only a shell knows what a script exports, so one reports its variables before and after it. */
async function exportsOf(
  file: string,
  cwd: string,
  env: Places["env"],
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const report = `${shellQuoted(slashed(process.execPath))} -p 'JSON.stringify(process.env)'`;
  const script = `${report}; . ${shellQuoted(slashed(file))} >&2; ${report}; exit`;
  const { stdout } = await exchange(script, { cwd, env, input: "", seconds: EXPORT_SECONDS, signal });
  const [before = {}, after = {}] = stdout.split("\n").map((line) => asRecord(fromJson(line)));
  const changed = Object.keys(after).filter((name) => after[name] !== before[name] && !/^(OLD)?PWD$/.test(name));
  return Object.fromEntries(changed.map((name) => [name, asString(after[name])]));
}
