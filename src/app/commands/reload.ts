import { budget, type Setup } from "../../context/budget.ts";
import type { View } from "../../context/view.ts";
import { writePrice } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { dollars, grouped } from "../../text/strings.ts";
import { reloadPrompt, syncPrompt } from "../prompt/sync.ts";
import { answerOffers, offerText, trustFolder } from "../safety/trust.ts";
import { setupFor } from "../session/profile.ts";
import { type Config, loadConfig, loadResources, type Resources } from "../session/resources.ts";
import type { Runtime } from "../session/runtime.ts";
import type { LiveSession } from "../session/session.ts";
import type { HostOptions } from "../settings/options.ts";
import type { Outcome, SlashCommand } from "./command.ts";

export const RELOAD_COMMANDS: SlashCommand[] = [
  {
    name: "reload",
    hint: "[now]",
    description: "Read settings, instructions, skills and the rest again; now also rebuilds",
    run(session: LiveSession, args: string): Promise<Outcome> {
      if (args && args !== "now") throw new UsageError("/reload takes nothing, or now");
      return session.exclusive(() => reload(session.runtime, session.options, args === "now"));
    },
  },
  {
    name: "trust",
    hint: "[folder|home] [no]",
    description: "Use this folder's settings, hooks and servers, and your other agents' own, from now on; or stop",
    run(session: LiveSession, args: string): Promise<Outcome> {
      const [match, only, no] = /^(folder|home)?\s*(no)?$/.exec(args) ?? [];
      if (match === undefined) throw new UsageError("/trust takes nothing, folder or home, and then perhaps no");
      return session.exclusive(() => trust(session, only, !no));
    },
  },
];

/** With no scope, a yes is for all that waits, and a no is for the folder alone. */
async function trust({ runtime, options }: LiveSession, only: string | undefined, yes: boolean): Promise<Outcome> {
  const { places, resources } = runtime;
  const saved: string[] = [];
  if (only !== "home") trustFolder(places, yes, yes ? resources.untrusted : []);
  const offers = resources.trust.offers.filter(({ scope, answer }) =>
    only === "home" ? scope === "home" : yes && (scope === "folder" || (!only && answer === undefined)),
  );
  answerOffers(places, offers, yes);
  const { text, ...rest } = await reload(runtime, options, false);
  if (only !== "home") {
    const why = options.trust === undefined ? "until the settings are mended" : "as it was started";
    const here =
      runtime.resources.trusted === yes ? "" : `, but this session stays ${yes ? "untrusted" : "trusted"}, ${why}`;
    saved.push(`${places.workspace} is ${yes ? "now" : "no longer"} trusted${here}.`);
  }
  saved.push(...offers.map((offer) => `${yes ? "Yes" : "No"} to ${offerText(offer, places, 5)}.`));
  return { ...rest, text: [...saved, text].join("\n") };
}

export async function reload(runtime: Runtime, options: HostOptions, now: boolean): Promise<Outcome> {
  const { places, journal, events, resources: old } = runtime;
  const setup = setupFor(runtime.profile());
  events.forgetWarnings();
  const before = await inventory(runtime.resources);
  const config = await loadConfig(places, options).catch((error: unknown): Config => {
    if (!(error instanceof UsageError)) throw error;
    return { ...old, warnings: [`${error.message}\nThe settings stay as they were.`], untrusted: [] };
  });
  runtime.resources = await loadResources(places, options, config, setup.model.contextWindow, events.warn, old);
  await closeReplaced(old, runtime.resources);

  const atOnce = await syncPrompt(runtime, { retryTools: true });
  const after = await inventory(runtime.resources);
  const lines = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
    if (before.get(name) === after.get(name)) return [];
    return [`${before.has(name) ? (after.has(name) ? "changed" : "removed") : "added  "}  ${name}`];
  });
  const waits = journal.view.pendingPrompt !== undefined;
  if (waits && now) reloadPrompt(journal, setupFor(runtime.profile()), events.emit);
  if (waits && !now) lines.push(waitingText(journal.view, setup));
  else if (waits || atOnce) lines.push("The prompt is up to date.");
  return { reloaded: true, text: lines.join("\n") || "Nothing has changed." };
}

async function closeReplaced(old: Resources, fresh: Resources): Promise<void> {
  if (old.extensions !== fresh.extensions) await old.extensions.close();
  await old.mcp?.close(fresh.mcp);
}

/** Everything that a reload can change, by name, in a form that can be compared. */
async function inventory(resources: Resources): Promise<Map<string, string>> {
  const { settings, sources, extensions, mcpConfig } = resources;
  const named: (readonly [string, unknown])[] = [
    ...Object.entries(settings).map(([key, value]) => [`setting ${key}`, value] as const),
    ...[sources.system ?? [], sources.appendSystem ?? [], sources.parts, extensions.parts]
      .flat()
      .map((part) => [part.source, part] as const),
    ...sources.skills.map((skill) => [`skill ${skill.name}`, skill] as const),
    ...sources.agents.map((agent) => [`agent ${agent.name}`, agent] as const),
    ...(await resources.templates()).map((template) => [`command /${template.name}`, template] as const),
    ...extensions.commands.map(({ name, description }) => [`command /${name}`, description] as const),
    ...extensions.tools.map(
      ({ name, description, parameters }) => [`tool ${name}`, [description, parameters]] as const,
    ),
    ...resources.others.hooks.map((hook) => [hook.name, { ...hook, matcher: hook.matcher?.source }] as const),
    ...mcpConfig.servers.map((server) => [`MCP server ${server.name}`, server] as const),
  ];
  // Merging leaves empty groups and lists in the settings, which are no change.
  const texts = named.map(([name, value]) => [name, JSON.stringify(value)] as const);
  return new Map(texts.filter(([, text]) => !/^(?:[{}[\],]|"\w+":)*$/.test(text)));
}

function waitingText(view: View, setup: Setup): string {
  const { used } = budget(view, setup);
  const { prices } = setup.model;
  const cost = prices.input > 0 ? `, about ${dollars((used * (writePrice(prices) - prices.cacheRead)) / 1e6)}` : "";
  return `The model is told of the changes in a notice, so the cache holds. /reload now moves them into the prompt, and sends ${grouped(used)} tokens afresh${cost}.`;
}
