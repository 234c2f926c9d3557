import { INIT } from "../../context/wording.ts";
import { saveAddedFolders } from "../safety/added-folders.ts";
import type { LiveSession } from "../session/session.ts";
import { folderToAdd } from "../settings/places.ts";
import { type Outcome, origin, type SlashCommand } from "./command.ts";

export const WORKSPACE_COMMANDS: SlashCommand[] = [
  { name: "add-dir", hint: "[DIR|off]", description: "Work in another folder too, in this session", run: addFolder },
  {
    name: "init",
    hint: "[wishes]",
    description: "Draft a short AGENTS.md for this project",
    onlyPrompts: true,
    run: (_, wishes) => ({
      send: { input: `${INIT}\n${wishes}`.trim(), before: [origin("weft", `/init ${wishes}`)] },
    }),
  },
];

function addFolder(session: LiveSession, path: string): Outcome {
  const { places, profile } = session.runtime;
  if (path) {
    const open = session.options.addedFolders ?? [];
    const addedFolders = path === "off" ? [] : [...new Set([...open, folderToAdd(path, places)])];
    session.configure({ addedFolders });
    saveAddedFolders(session.runtime, addedFolders);
  }
  const { writablePaths, readOnly } = profile().permissions;
  if (writablePaths.length === 0) return { text: "Only the workspace is open. Open another folder: /add-dir DIR" };
  const heading = `Beside the workspace, the model may ${readOnly ? "read" : "read and change"}:`;
  return { text: [heading, ...writablePaths].join("\n  ") };
}
