import { existsSync, lstatSync, mkdirSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { shortHash } from "../../log/ids.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isInside, namesIn, realPath } from "../paths.ts";
import type { Places } from "../places.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import { findRepository } from "../repository.ts";
import { lock } from "../sessions/lock.ts";
import { withJavaProperties } from "./environment.ts";
import { removeFolder } from "./files.ts";
import type { Bind, Platform } from "./platform.ts";

// A command never writes to the user's package caches, since what is there runs later outside the sandbox. Each project
// has a store in the weft home instead. Where the user has a cache and the system has overlays, a command sees that
// cache at its usual path, and its changes go to the store's `layers`. Any other cache moves to the store's `own`.

type Cache = {
  /** The variable that tells the tool where it is. */
  variable: string;
  /** Where it is without that: in the folder of the cache `under`, or else in the home folder. */
  usual: string;
  under?: string;
  /** Only this folder in it is a cache. */
  part?: string;
  /** What stays the user's, read-only: settings, programs, and downloads too large to make again. */
  kept?: string[];
};

const XDG = "XDG_CACHE_HOME";

/** One that may lie in another comes after it. */
const CACHES: Cache[] = [
  { variable: XDG, usual: ".cache", kept: ["huggingface", "ms-playwright", "Cypress"] },
  { variable: "PIP_CACHE_DIR", under: XDG, usual: "pip" },
  { variable: "UV_CACHE_DIR", under: XDG, usual: "uv" },
  { variable: "PRE_COMMIT_HOME", under: XDG, usual: "pre-commit" },
  { variable: "YARN_CACHE_FOLDER", under: XDG, usual: "yarn" },
  { variable: "GOCACHE", under: XDG, usual: "go-build" },
  { variable: "npm_config_cache", usual: ".npm" },
  { variable: "PNPM_HOME", usual: ".local/share/pnpm" },
  { variable: "YARN_GLOBAL_FOLDER", usual: ".yarn/berry" },
  { variable: "BUN_INSTALL_CACHE_DIR", usual: ".bun/install/cache" },
  { variable: "UV_PYTHON_INSTALL_DIR", usual: ".local/share/uv/python" },
  { variable: "UV_TOOL_DIR", usual: ".local/share/uv/tools" },
  { variable: "MAVEN_USER_HOME", usual: ".m2", kept: ["settings.xml", "toolchains.xml"] },
  { variable: "GRADLE_USER_HOME", usual: ".gradle", kept: ["gradle.properties", "init.d", "init.gradle"] },
  { variable: "GOPATH", usual: "go", part: "pkg" },
  { variable: "GOMODCACHE", under: "GOPATH", usual: "pkg/mod" },
  { variable: "CARGO_HOME", usual: ".cargo", kept: ["bin", "config", "config.toml"] },
];

const UNUSED_MS = 30 * 24 * 60 * 60 * 1000;

/** What one command needs in order to use the caches. */
export type CacheAccess = { env: Launch["env"]; binds: Bind[]; writable: string[] };

/** One sandbox's use of its project's store. */
export class PackageCaches {
  readonly store: string;
  readonly #places: Places;
  readonly #platform: Platform;
  /** Takes the place of `own` when the store may not be written and no overlay can show it. */
  readonly #throwaway: string;
  /** Two overlays cannot share a layer of changes, so the first session in a project has it. */
  #layers: { unlock: (() => void) | undefined } | undefined;
  #pruning: Promise<unknown> | undefined;

  constructor(places: Places, platform: Platform, folder: string) {
    const project = findRepository(places.workspace)?.mainRoot ?? places.workspace;
    const name = `${basename(project)
      .replace(/[^\w-]/g, "_")
      .slice(0, 40)}-${shortHash(project)}`;
    this.store = join(realPath(places.weftHome), "caches", name);
    this.#places = places;
    this.#platform = platform;
    this.#throwaway = join(folder, "caches");
  }

  /** A cache inside a `writable` folder is used as it is. Unless `lasting`, what a command adds ends with the session. */
  async access(given: Launch["env"], writable: string[], lasting: boolean): Promise<CacheAccess> {
    const lasts = lasting && this.#open();
    const access: CacheAccess = { env: { ...given }, binds: [], writable: [] };
    const own = await this.#ownFolder(lasts, access);
    /** For each cache so far: where the user has it, and where commands find it. */
    const placed = new Map<string, { users: string; part: string; at: string }>();

    for (const cache of CACHES) {
      const parent = placed.get(cache.under ?? "")?.users ?? this.#places.userHome;
      // GOPATH is a list, and Go downloads to its first folder.
      const [named = "", ...others] = given[cache.variable]?.split(":") ?? [];
      const users = realPath(isAbsolute(named) ? named : join(parent, cache.usual));
      const part = join(users, cache.part ?? "");
      const around = [...placed.values()].find((each) => isInside(each.part, part));
      let at = users;
      if (!writable.some((folder) => isInside(folder, part))) {
        if (around) at = join(around.at, relative(around.users, users));
        else if (!(await this.#overlay(cache, part, lasts, access))) at = moved(cache, users, own);
      }
      placed.set(cache.variable, { users, part, at });
      if (at !== users || !writable.some((folder) => isInside(folder, part)))
        access.env[cache.variable] = [at, ...others].join(":");
    }
    const { MAVEN_USER_HOME } = access.env;
    const maven = MAVEN_USER_HOME && { "maven.repo.local": join(MAVEN_USER_HOME, "repository") };
    // No hard link can cross from one mount to another, and uv would warn of that each time.
    return { ...access, env: { UV_LINK_MODE: "copy", ...withJavaProperties(access.env, maven || {}) } };
  }

  /** Call it once the overlays are gone. */
  async close(): Promise<void> {
    this.#layers?.unlock?.();
    this.#layers = undefined;
    await this.#pruning;
  }

  /** False if the store cannot be written. */
  #open(): boolean {
    try {
      mkdirSync(join(this.store, "own"), { recursive: true, mode: 0o700 });
      utimesSync(this.store, new Date(), new Date());
      this.#layers ??= { unlock: lock(join(this.store, "layers")) };
      this.#pruning ??= Promise.allSettled(
        namesIn(dirname(this.store)).map((name) => prune(join(this.store, "..", name))),
      );
      return true;
    } catch {
      return false;
    }
  }

  /** Where the caches that move go, as weft writes to it and as commands see it. */
  async #ownFolder(lasts: boolean, access: CacheAccess): Promise<OwnFolder> {
    const own = join(this.store, "own");
    const overlay = !lasts && existsSync(own) && (await this.#platform.sharedOverlay({ lowers: [own] }));
    if (overlay) {
      access.binds.push({ from: overlay.view, to: own, writable: true });
      return { path: own, links: false };
    }
    const path = lasts ? own : this.#throwaway;
    mkdirSync(path, { recursive: true });
    access.writable.push(path);
    return { path, links: true };
  }

  /** Shows the user's cache at its own path, with the changes kept apart. False if that cannot be done. */
  async #overlay(
    { variable, kept = [] }: Cache,
    folder: string,
    lasts: boolean,
    access: CacheAccess,
  ): Promise<boolean> {
    const { workspace, userHome } = this.#places;
    // A write to the user's own files must fail, and not seem to succeed.
    if (!existsSync(folder) || [workspace, userHome, this.store].some((path) => isInside(folder, path))) return false;
    const upper = join(this.store, "layers", variable);
    const earlier = [join(upper, "files")].filter((path) => existsSync(path));
    const layers = lasts && this.#layers?.unlock ? { lowers: [folder], upper } : { lowers: [...earlier, folder] };
    const overlay = await this.#platform.sharedOverlay(layers).catch(() => undefined);
    if (!overlay) return false;
    const isPlain = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === false;
    const readOnly = kept.map((name) => join(folder, name)).filter(isPlain);
    access.binds.push({ from: overlay.view, to: folder, writable: true });
    access.binds.push(...readOnly.map((path) => ({ from: path, to: path, writable: false })));
    return true;
  }
}

type OwnFolder = { path: string; links: boolean };

/** The cache's place in the store, with links to what stays the user's. */
function moved({ variable, kept = [] }: Cache, users: string, own: OwnFolder): string {
  const folder = join(own.path, variable.toLowerCase());
  for (const name of own.links ? kept.filter((name) => existsSync(join(users, name))) : []) {
    orUndefined(() => {
      mkdirSync(folder, { recursive: true });
      // A command may have put a link to anywhere in the folder's place.
      if (lstatSync(folder).isDirectory()) symlinkSync(join(users, name), join(folder, name));
    });
  }
  return folder;
}

async function prune(store: string): Promise<void> {
  if (Date.now() - statSync(store).mtimeMs < UNUSED_MS) return;
  const unlock = lock(join(store, "layers"));
  if (unlock) await removeFolder(store).finally(unlock);
}
