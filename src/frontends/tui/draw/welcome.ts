import { setupFor } from "../../../app/session/profile.ts";
import type { Runtime } from "../../../app/session/runtime.ts";
import { abbreviateHome } from "../../../host/paths.ts";
import { counted, grouped } from "../../../text/strings.ts";
import { dotted } from "../input/keys.ts";
import type { Block, DrawOptions } from "./blocks.ts";
import { gaugeOf } from "./gauge.ts";
import { clean, flow, rounded, wrap } from "./lines.ts";
import { bold } from "./theme.ts";

const FILES_NAMED = 6;

/** What weft found here, and what it costs before a word is typed. */
export function welcomeBlock({
  journal: { view },
  profile,
  places,
  resources,
}: Pick<Runtime, "journal" | "profile" | "places" | "resources">): Block {
  const { workspace, userHome } = places;
  const parts = view.prompt?.saved.parts ?? [];
  const facts = parts.find(({ layer }) => layer === "project")?.text ?? "";
  const found = (pattern: RegExp): string[] => [...facts.matchAll(pattern)].map(([, value = ""]) => value);
  const git = found(/^Git: ([^:(\n]*)/gm).map((state) => state.replace(/(, )?status left out $/, ""));
  const project = dotted(...found(/^Name: (.*)$/gm), ...found(/^Stack: (.*)$/gm), ...git);
  const files = parts.filter(({ layer, text }) => layer === "instruction-files" && text);
  const { skills, agents } = resources.sources;
  const some = (all: readonly unknown[], noun: string): string | false => all.length > 0 && counted(all.length, noun);
  const loaded = dotted(
    ...files.slice(0, FILES_NAMED).map(({ source, status }) => (status === "clipped" ? `${source} (cut)` : source)),
    files.length > FILES_NAMED && counted(files.length - FILES_NAMED, "more file"),
    some(skills, "skill"),
    some(agents, "agent"),
    some(resources.others.hooks, "hook"),
    some(resources.mcpConfig.servers, "MCP server"),
  );
  const { used, window, shares } = gaugeOf(view, setupFor(profile()));
  const folder = abbreviateHome(workspace, userHome);
  return {
    lines({ theme, width }: DrawOptions): string[] {
      const row = (label: string, text: string): string[] =>
        text ? wrap(text, width, theme.fg("dim", `  ${label.padEnd(9)}`)) : [];
      const legend = shares.map(
        ({ name, colour, tokens }) => `${theme.fg(colour, "━")} ${theme.fg("muted", `${name} ${rounded(tokens)}`)}`,
      );
      return [
        ...wrap(theme.fg("muted", clean(folder)), width, `  ${bold(theme.fg("accent", "weft"))}     `),
        ...row("project", clean(project)),
        ...row("loaded", clean(loaded)),
        ...row(
          "context",
          flow([`${grouped(used)} of ${grouped(window)} tokens`, ...legend], width - 11, "  ").join("\n"),
        ),
      ];
    },
  };
}
