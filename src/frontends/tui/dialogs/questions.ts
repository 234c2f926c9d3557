import { offerText, waitingOffers } from "../../../app/safety/trust.ts";
import { untrustedNames } from "../../../app/session/resources.ts";
import type { Runtime } from "../../../app/session/runtime.ts";
import type { Answer, Question } from "../../../loop/guard.ts";
import { writtenServers } from "../../../mcp/config.ts";
import { prefixesOf } from "../../../permissions/prefixes.ts";
import { argumentsText, changesText, escapeControls, questionTitle } from "../../question-text.ts";
import { diffLines, diffRows } from "../draw/diff.ts";
import { highlight } from "../draw/highlight.ts";
import { cleanLines, wrap } from "../draw/lines.ts";
import { bold } from "../draw/theme.ts";
import type { Layout } from "../layout.ts";
import type { Transcript } from "../transcript.ts";
import { choice, picker, textPrompt } from "./dialogs.ts";

const PREFIX_TITLE = "In this folder, allow every command, even a risky one, that starts with";

/** Prints the command, diff or arguments in full, so that the user can scroll through them. Undefined for Esc. */
export async function askApproval(
  question: Question,
  signal: AbortSignal,
  { layout, transcript }: { layout: Layout; transcript: Transcript },
  workspace: string,
): Promise<Answer | undefined> {
  const { command, changes, always, reason, title, callId = "" } = question;
  if (command !== undefined) {
    const lines = cleanLines(escapeControls(command));
    transcript.add({
      lines: ({ theme, width }) => wrap(highlight(lines, "sh", theme).join("\n"), width, theme.fg("warning", "  $ ")),
    });
  }
  if (changes) {
    const rows = diffRows(await changesText(changes, workspace));
    transcript.add({
      lines: (look) => [
        ...wrap(bold(escapeControls(title)), look.width),
        ...diffLines(rows, { ...look, expanded: true }),
      ],
    });
  }
  const given = argumentsText(question);
  if (given) transcript.add({ lines: ({ width }) => wrap(given, width) });
  const prefixes = prefixesOf(always).map((prefix) => ({ prefix, label: `${escapeControls(prefix)} …` }));
  const answers = [
    { key: "y", label: "Yes, once" },
    ...(always.length > 0 ? [{ key: "a", label: `Always, in this folder: ${escapeControls(always.join(", "))}` }] : []),
    ...(prefixes.length > 0 ? [{ key: "p", label: "Always, for a prefix that you choose" }] : []),
    { key: "n", label: "No, and say why" },
  ];
  for (;;) {
    const answer = await layout.question(choice(questionTitle(question), reason, answers), signal);
    if (!answer) return undefined;
    const chosen = answer.key === "p" ? await layout.question(picker(PREFIX_TITLE, prefixes), signal) : undefined;
    if (answer.key === "p" && !chosen) continue;
    if (answer.key !== "n") {
      const running = transcript.running.get(callId);
      if (running && question.kind === "tool")
        Object.assign(running, { previewed: changes !== undefined, since: Date.now() });
      return { allow: answer.key === "y" ? "once" : "always", prefix: chosen?.prefix };
    }
    const prompt = textPrompt("What should it do instead?", "enter sends, with or without a reason");
    const why = await layout.question(prompt, signal);
    if (why !== undefined) return { allow: "no", reason: why || undefined };
  }
}

const ITEMS_SHOWN = 12;

function offerLines({ places, resources }: Pick<Runtime, "places" | "resources">, scope: "folder" | "home"): string[] {
  return waitingOffers(resources.trust, scope).map((offer) => offerText(offer, places, ITEMS_SHOWN));
}

/** A file of MCP servers is shown with what each would run. */
async function fileLines(
  { places, resources }: Pick<Runtime, "places" | "resources">,
  file: string,
): Promise<string[]> {
  const servers = resources.mcpConfig.untrusted.includes(file) ? await writtenServers(file) : [];
  if (servers.length === 0) return untrustedNames({ untrusted: [file] }, places);
  const { serverText } = await import("../../../foreign/settings/servers.ts");
  const items = servers.map(({ name, entry }) => `${name}: ${serverText(entry)}`);
  return [offerText({ file, kind: "MCP servers", items, scope: "folder" }, places, ITEMS_SHOWN)];
}

/** Asks about what waits in the folder, if anything does. Gives the command that carries out the answer. */
export async function askTrust(
  layout: Layout,
  runtime: Pick<Runtime, "places" | "resources">,
): Promise<string | undefined> {
  const files = await Promise.all(runtime.resources.untrusted.map((file) => fileLines(runtime, file)));
  const waiting = [...files.flat(), ...offerLines(runtime, "folder")];
  if (waiting.length === 0) return undefined;
  const detail = [`${runtime.places.workspace} has files that can run code or change what weft may do:`, ...waiting];
  const answers = [
    { key: "n", label: "Not now: work without them", command: undefined },
    { key: "y", label: "Trust it, and use them from now on", command: "/trust folder" },
  ];
  return (await layout.question(choice("Trust this folder?", detail.join("\n- "), answers)))?.command;
}

/** As `askTrust`, for the other agents' files in the user's home. */
export async function askOwnSetups(
  layout: Layout,
  runtime: Pick<Runtime, "places" | "resources">,
): Promise<string | undefined> {
  const waiting = offerLines(runtime, "home");
  if (waiting.length === 0) return undefined;
  const detail = ["Their deny and ask rules hold already. These run code or grant a right:", ...waiting];
  const answers = [
    { key: "l", label: "Later: work without them for now", command: undefined },
    { key: "y", label: "Yes, in every folder from now on", command: "/trust home" },
    { key: "n", label: "No, and do not ask again", command: "/trust home no" },
  ];
  return (await layout.question(choice("Use your set-up from other agents?", detail.join("\n- "), answers)))?.command;
}

export async function askEmbedded(layout: Layout, missing: string): Promise<boolean> {
  const answers = [
    { key: "y", label: "Download the embedded model at the first prompt, and run it here" },
    { key: "n", label: "Not now" },
  ];
  return (await layout.question(choice("Use the embedded model?", missing, answers)))?.key === "y";
}
