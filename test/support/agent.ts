import { onTestFinished } from "vitest";
import { submit } from "../../src/app/commands/submit.ts";
import { createHost } from "../../src/app/session/host.ts";
import type { LiveSession } from "../../src/app/session/session.ts";
import type { HostOptions } from "../../src/app/settings/options.ts";
import { messageText } from "../../src/context/entry-text.ts";
import {
  type ScriptedStep,
  type ScriptOptions,
  scriptedProvider,
} from "../../src/library/testing/scripted-provider.ts";
import type { Event } from "../../src/loop/events.ts";
import type { Request } from "../../src/model/provider.ts";
import { scratch } from "./scratch.ts";

export const calls = (name: string, ...each: Record<string, unknown>[]) => ({
  calls: each.map((args) => ({ name, arguments: args })),
});

export const requestText = (request: Request) => [request.system, ...request.messages.map(messageText)].join("\n");

export const count = (text: string, part: string) => text.split(part).length - 1;

/** Source code of about 13 tokens a line that no other `tag` shares. */
export const code = (tag: string, lines: number) =>
  Array.from({ length: lines }, (_, n) => `export const ${tag}Item${n} = lookUp("${tag}", ${n * 131});`).join("\n");

/**
 * An agent in this process, on scratch folders and a scripted model that says "Done." when its script runs out.
 * With `history: false`, commands and hooks do not run git before and after, and cannot be undone.
 */
export async function startAgent(
  files: Record<string, string | Uint8Array> = {},
  options: HostOptions & { script?: ScriptOptions } = {},
) {
  const home = scratch();
  const workspace = scratch(files);
  const steps: ScriptedStep[] = [];
  const model = scriptedProvider((request, signal) => {
    const step = steps.shift() ?? "Done.";
    return typeof step === "function" ? step(request, signal) : step;
  }, options.script);
  const base: HostOptions = {
    model,
    workspace,
    env: { PATH: process.env.PATH, HOME: home, WEFT_LOCAL_SERVERS: "", WEFT_GIT_TIMEOUT_MS: "60000" },
    approval: "never",
    sandbox: false,
    ...options,
  };
  const events: Event[] = [];

  async function open(which = {}, more: HostOptions = {}) {
    const agent = createHost({ ...base, ...more });
    onTestFinished(() => agent.close());
    const session = await agent.session(which);
    session.runtime.events.subscribe((event) => events.push(event));
    return session;
  }

  const last = () => model.requests.findLast((request) => request.purpose === "turn") as Request;
  return {
    home,
    workspace,
    session: await open(),
    open,
    events,
    requests: model.requests,
    script: (...more: ScriptedStep[]) => void steps.push(...more),
    last,
    lastText: () => requestText(last()),
  };
}

export const runCommand = (session: LiveSession, line: string) =>
  submit(session, line, { commands: true, shell: true });
