import type { Outcome, SlashCommand } from "../../app/commands/command.ts";
import { table } from "../../text/table.ts";
import { type Appearance, themeNames } from "./appearance.ts";
import { ACTIONS, keysFor } from "./input/keys.ts";
import { getKeybindings, type Keybinding, TUI_KEYBINDINGS } from "./pi-tui.ts";

/** The commands that mean something only in a terminal. */
export function ownCommands(appearance: Appearance): SlashCommand[] {
  return [
    {
      name: "theme",
      hint: "[name]",
      description: "Change the colours",
      async run({ runtime: { places } }, name: string): Promise<Outcome> {
        if (name) {
          await appearance.useTheme(places, name);
          return { text: `The theme is ${name}. To keep it, set "theme": "${name}" in settings.json.` };
        }
        const options = themeNames(places).map((label) => ({
          label,
          description: label === "auto" ? "light or dark, as the terminal is" : undefined,
          command: `/theme ${label}`,
          current: label === appearance.themeName,
        }));
        return { choose: { title: "Theme", options } };
      },
    },
    {
      name: "hotkeys",
      hint: "[all]",
      description: "List the keys",
      run: (_, args) => ({ text: keysText(args === "all") }),
    },
  ];
}

function keysText(all: boolean): string {
  const rows = Object.keys({ ...TUI_KEYBINDINGS, ...ACTIONS })
    .filter(
      (name): name is Keybinding =>
        /^(app|tui\.(input\.[^c]))/.test(name) || (all && /^tui\.(editor|select)/.test(name)),
    )
    .filter((name) => all || keysFor(name).length > 0)
    .map((name) => [
      keysFor(name).join(", ") || "-",
      ...(all ? [name] : []),
      getKeybindings().getDefinition(name).description ?? "",
    ]);
  return all
    ? table(rows)
    : `${table(rows)}\n\n/hotkeys all adds the editor's keys, and the names for keybindings.json.`;
}
