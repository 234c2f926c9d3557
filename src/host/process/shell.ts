import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Places } from "../places.ts";
import type { Launch } from "./shell-wrapper.ts";

/** Turns off pagers and password prompts, which nobody is there to answer. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GH_PROMPT_DISABLED: "1",
  DEBIAN_FRONTEND: "noninteractive",
  PYTHONUNBUFFERED: "1",
  NO_COLOR: "1",
  TERM: "dumb",
  // A top-level bash whose input is a socket assumes that ssh started it, and runs ~/.bashrc, which may export keys.
  SHLVL: "1",
};

/** The general variables, and those of the programs whose own settings would win over them. */
const EDITORS = ["EDITOR", "VISUAL", "GIT_EDITOR", "GH_EDITOR", "HGEDITOR", "JJ_EDITOR", "SVN_EDITOR"];
/** Makes a rebase use GIT_EDITOR too. It is a setting, not a variable, so that a command's own `git -c` still wins. */
const SEQUENCE_EDITOR = `sh -c "$GIT_EDITOR"' "$@"' sh`;

/** Linux refuses an argument over 128 KB, and Git's bash on Windows silently drops what is over 8 KB. */
const ARGUMENT_BYTES = 4000;
/** Windows takes 32,767 characters in a variable, and macOS 1 MB in all of them. */
const VARIABLE_PIECES = /.{1,15000}/gsu;
const COMMAND_BYTES = 512 * 1024;

export function shellLaunch(command: string, env: Places["env"]): Launch {
  const { script, variables } = scriptFor(command);
  return {
    program: findShell(env),
    args: ["-c", script],
    env: { ...withoutEditors(env), ...UNATTENDED, ...variables },
  };
}

/** A long command travels in variables, which unlike a file reach into any sandbox and leave nothing behind. */
function scriptFor(command: string): { script: string; variables?: Record<string, string> } {
  const bytes = Buffer.byteLength(command);
  if (bytes <= ARGUMENT_BYTES) return { script: command };
  if (bytes > COMMAND_BYTES) throw new Error("The command is too long: over 512 KB. Write it to a file, and run that");
  const pieces = command.match(VARIABLE_PIECES) ?? [];
  const variables = Object.fromEntries(pieces.map((piece, index) => [`WEFT_COMMAND_${index}`, piece]));
  const names = Object.keys(variables);
  return { script: `eval "unset ${names.join(" ")}; $${names.join("$")}"`, variables };
}

/** Every editor becomes `true`, which leaves the file as it is. */
function withoutEditors(env: Places["env"]): Places["env"] {
  const settings = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !/EDITOR$/i.test(name))),
    ...Object.fromEntries(EDITORS.map((name) => [name, "true"])),
    GIT_CONFIG_COUNT: String(settings + 1),
    [`GIT_CONFIG_KEY_${settings}`]: "sequence.editor",
    [`GIT_CONFIG_VALUE_${settings}`]: SEQUENCE_EDITOR,
  };
}

/** Bash wherever there is one, since that is what models write and what permissions can analyse. */
export function findShell(env: Places["env"], platform: NodeJS.Platform = process.platform): string {
  const variable = (name: string): string => Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] ?? "";
  const folders = variable("PATH").split(delimiter).filter(isAbsolute);
  if (platform !== "win32")
    return [...folders, "/bin"].map((folder) => join(folder, "bash")).find(existsSync) ?? "/bin/sh";

  const installs = [
    variable("PROGRAMFILES"),
    variable("PROGRAMFILES(X86)"),
    join(variable("LOCALAPPDATA"), "Programs"),
  ];
  const found = [
    ...folders.filter((folder) => existsSync(join(folder, "git.exe"))).map((folder) => join(dirname(folder), "bin")),
    ...installs.filter(isAbsolute).map((folder) => join(folder, "Git", "bin")),
    // Windows' own bash.exe starts WSL, which sees other paths.
    ...folders.filter((folder) => !/system32|windowsapps/i.test(folder)),
  ]
    .map((folder) => join(folder, "bash.exe"))
    .find(existsSync);
  if (!found) throw new Error("No bash was found. Install Git for Windows, or put bash.exe on the PATH");
  return found;
}

/** Git's bash prints `C:\a` as `/c/a`, and a model gives that back as a path. */
export function fromShellPath(path: string, platform: NodeJS.Platform = process.platform): string {
  return platform === "win32" ? path.replace(/^\/([a-z])(?:\/|$)/i, (_, drive) => `${drive.toUpperCase()}:/`) : path;
}

/** Quotes any text as one shell word. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
