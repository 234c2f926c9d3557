import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Places } from "../places.ts";
import type { Launch } from "./shell-wrapper.ts";

/** Turns off pagers, editors and password prompts, which nobody is there to answer. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GH_PROMPT_DISABLED: "1",
  DEBIAN_FRONTEND: "noninteractive",
  PYTHONUNBUFFERED: "1",
  NO_COLOR: "1",
  TERM: "dumb",
  // A top-level bash whose input is a socket assumes that ssh started it, and runs ~/.bashrc, which may export keys.
  SHLVL: "1",
};

export function shellLaunch(command: string, env: Places["env"]): Launch {
  return { program: findShell(env), args: ["-c", command], env: { ...env, ...UNATTENDED } };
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
