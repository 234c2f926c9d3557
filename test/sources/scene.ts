import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { loadSources } from "../../src/sources/load.ts";
import { scratch } from "../support/scratch.ts";

/** A home folder in `home/` and a workspace, by default in `work/`. */
export function scene(files = {}, workspace = "work") {
  const root = scratch(files);
  const at = (path) => join(root, path);
  for (const folder of ["home", workspace]) mkdirSync(at(folder), { recursive: true });
  const places = {
    workspace: at(workspace),
    userHome: at("home"),
    weftHome: at("home/.weft"),
    piHome: at("home/.pi/agent"),
    env: { PATH: process.env.PATH, HOME: at("home"), GIT_CONFIG_NOSYSTEM: "1", WEFT_GIT_TIMEOUT_MS: "60000" },
  };

  async function load(options = {}) {
    const defaults = { places, window: 128_000, trusted: false, contextFiles: true, skillDirectories: [] };
    const sources = await loadSources({ ...defaults, ...options });
    const sent = sources.parts.filter(({ text }) => text);
    return {
      ...sources,
      sent: sent.map(({ source }) => source),
      text: sent.map(({ text }) => text).join("\n\n"),
      part: (source) => sources.parts.find((part) => part.source === source),
    };
  }

  function git(folder, ...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"];
    return execFileSync("git", [...identity, ...args], { cwd: at(folder), env: places.env, stdio: "pipe" }).toString();
  }

  function commit(folder, subject) {
    git(folder, "init");
    git(folder, "add", "-A");
    git(folder, "commit", "--allow-empty", "-m", subject);
  }

  return { at, places, load, git, commit };
}

export const textOf = (notices) => notices.flatMap(({ content }) => content.map(({ text }) => text)).join("\n\n");

/** The same text as editors on Windows save it. */
export const SAVED_AS = {
  "UTF-8 with a BOM": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};
