import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { isRecord } from "../../parse/parse.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { isInside, namesIn, realPath } from "../paths.ts";
import type { Places } from "../places.ts";
import type { Launch } from "../process/shell-wrapper.ts";
import { findRepository } from "../repository.ts";
import { PackageCaches } from "./caches.ts";
import { withGitShim, withOutputsIn, withoutSecrets, withPlaceholder, withPythonShim } from "./environment.ts";
import { gitFolders, gitSettings, holdSettingsFolder, removeFolder } from "./files.ts";
import { startLinux } from "./linux.ts";
import { startMac } from "./macos.ts";
import { type Bind, type Overlay, type Platform, type SandboxProfile, SandboxUnavailable } from "./platform.ts";
import type { HostFilter } from "./proxy.ts";

/** What one command may touch. Paths are real and absolute. */
export type SandboxRules = Pick<
  SandboxProfile,
  "writable" | "guarded" | "unreadable" | "allowedHosts" | "newRepositories" | "allowTrustd"
> & {
  /** Nothing that outlasts the session is writable. */
  readOnly: boolean;
  /** Though read-only, it may write its output in a view of the workspace that is then thrown away. */
  builds: boolean;
  background: boolean;
};

/** By their paths from the workspace: the guarded files that have appeared, and the changes that were thrown away. */
type Aftermath = { appeared: string[]; discarded: string[] };

/** `release` is called once the command has ended. */
type Confined = { launch: Launch; toBackground(): void; release(): Aftermath };

/** `shims` is the folder of the package that holds the programs of that name. */
type SandboxOptions = { places: Places; shims: string; filter: HostFilter };

const PROBE_TIMEOUT_MS = 20_000;

const NAMESPACE_REMEDY =
  "Allow unprivileged user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0; " +
  "in Docker: --security-opt seccomp=unconfined --security-opt systempaths=unconfined)";

/** One session's sandbox: its temporary folders, its caches, its proxy and, on Linux, its network. */
export class Sandbox {
  readonly #places: Places;
  readonly #shims: string;
  readonly #folder: string;
  readonly #platform: Platform;
  readonly #caches: PackageCaches;
  /** Found once, so that no command can widen what the next may write. */
  readonly #gitFolders: string[];
  readonly #running = new Map<Confined, SandboxRules>();
  #removing: Promise<unknown> = Promise.resolve();
  /** `$TMPDIR`, and on Linux the folder that commands see as `/tmp`. */
  readonly temp: string;
  readonly tmp: string | undefined;

  private constructor({ places, shims }: SandboxOptions, folder: string, platform: Platform) {
    this.#places = places;
    this.#shims = shims;
    this.#folder = folder;
    this.#platform = platform;
    this.#caches = new PackageCaches(places, platform, folder);
    this.#gitFolders = gitFolders(places.workspace);
    this.temp = platform.temp;
    this.tmp = platform.tmp;
    mkdirSync(this.temp);
  }

  /** Runs an empty command as a probe, so that a later failure can be blamed on the command itself. */
  static async start(options: SandboxOptions, rules: SandboxRules): Promise<Sandbox | SandboxUnavailable> {
    if (process.platform !== "linux" && process.platform !== "darwin") {
      return new SandboxUnavailable("weft has none for this system", "Run weft under WSL 2 or in a container");
    }
    const { places, filter } = options;
    let folder: string | undefined;
    let opened: Platform | Sandbox | undefined;
    try {
      const { TMPDIR = "" } = places.env;
      // The path of a Unix socket must fit in about 100 bytes.
      const base = Buffer.byteLength(TMPDIR) < 70 && existsSync(TMPDIR) ? TMPDIR : "/tmp";
      folder = realpathSync(mkdtempSync(join(base, "weft-")));
      opened = await (process.platform === "linux" ? startLinux : startMac)(places, folder, filter);
      const sandbox = new Sandbox(options, folder, opened);
      opened = sandbox;
      const probe = { program: "/bin/sh", args: ["-c", ":"], env: places.env };
      const { launch, release } = await sandbox.confine(probe, rules);
      const how = { cwd: places.workspace, env: launch.env, timeout: PROBE_TIMEOUT_MS };
      await promisify(execFile)(launch.program, launch.args, how).finally(release);
      return sandbox;
    } catch (error) {
      await opened?.close();
      if (folder) await removeFolder(folder);
      if (error instanceof SandboxUnavailable) return error;
      const stderr = isRecord(error) && typeof error.stderr === "string" ? error.stderr : "";
      const other = process.platform === "linux" ? NAMESPACE_REMEDY : "Run weft outside any other sandbox";
      const remedy = folder ? other : "Set TMPDIR to a folder that you can write";
      return new SandboxUnavailable(oneLine(stderr || messageOf(error), 200), remedy);
    }
  }

  async confine(launch: Launch, rules: SandboxRules): Promise<Confined> {
    const { workspace } = this.#places;
    const onLinux = process.platform === "linux";
    const overlay = rules.readOnly && rules.builds ? await this.#platform.throwawayOverlay(workspace) : undefined;
    const placeholder = onLinux && !rules.readOnly ? holdSettingsFolder(workspace) : undefined;
    const undo = (): void => {
      placeholder?.release();
      if (overlay) this.#removing = Promise.allSettled([this.#removing, overlay.remove()]);
    };
    try {
      const writable = rules.readOnly ? [] : [workspace, ...this.#gitFolders, ...rules.writable];
      const guarded = rules.readOnly ? [] : [...rules.guarded, ...gitSettings(workspace)];
      const absent = guarded.filter((path) => !existsSync(path));
      const lasting = !rules.readOnly && this.#mayKeepCaches(guarded);
      const caches = await this.#caches.access(withoutSecrets(launch.env), writable, lasting);

      let env: Launch["env"] = { ...caches.env, TMPDIR: this.temp, TMP: this.temp, TEMP: this.temp };
      // npm would ask its registry about itself, which takes the user's yes, and then advise an update that must fail.
      env.npm_config_update_notifier ??= "false";
      if (onLinux) env = withPythonShim(env, this.#shims);
      if (placeholder) env = withPlaceholder(env, placeholder);
      if (rules.readOnly && !overlay) env = withOutputsIn(env, this.temp);
      if (!rules.readOnly && findRepository(workspace))
        env = withGitShim(env, this.#shims, onLinux ? guarded.filter((path) => !absent.includes(path)) : guarded);

      const profile: SandboxProfile = {
        ...rules,
        writable: [...writable.filter((path) => existsSync(path)), ...caches.writable],
        guarded,
        // Nothing can be mounted on a link, and a file may have become one since the session began.
        unreadable: rules.unreadable.filter((path) => existsSync(path)).map((path) => realPath(path)),
        visible: [this.#shims, ...this.#gitFolders, ...rules.writable],
        binds: [...caches.binds, ...(overlay ? workspaceView(overlay, workspace) : [])],
      };
      const confined: Confined = {
        launch: await this.#platform.confine({ ...launch, env }, profile),
        toBackground: () => {
          if (this.#running.has(confined)) this.#running.set(confined, { ...rules, background: true });
          this.#publish();
        },
        release: () => {
          if (!this.#running.delete(confined)) return { appeared: [], discarded: [] };
          const discarded = overlay ? namesIn(overlay.changes) : [];
          undo();
          this.#publish();
          const appeared = absent.filter((path) => existsSync(path)).map((path) => relative(workspace, path));
          return { appeared, discarded };
        },
      };
      this.#running.set(confined, rules);
      this.#publish();
      return confined;
    } catch (error) {
      undo();
      throw error;
    }
  }

  async close(): Promise<void> {
    for (const confined of this.#running.keys()) confined.release();
    await Promise.all([this.#platform.close(), this.#removing]);
    await Promise.all([this.#caches.close(), removeFolder(this.#folder)]);
  }

  /** A subagent's copy of the workspace lies in the weft home. It may change nothing but that copy. */
  #mayKeepCaches(guarded: string[]): boolean {
    const { workspace, weftHome } = this.#places;
    return !isInside(realPath(weftHome), workspace) && !guarded.some((path) => isInside(path, this.#caches.store));
  }

  #publish(): void {
    this.#platform.publish([...this.#running.values()].some(({ background }) => background));
  }
}

/** Git's folder stays read-only, since a commit that seems to succeed would mislead. */
function workspaceView({ view }: Overlay, workspace: string): Bind[] {
  const git = join(workspace, ".git");
  const isPlain = realPath(git) === git && existsSync(git);
  return [{ from: view, to: workspace, writable: true }, ...(isPlain ? [{ from: git, to: git, writable: false }] : [])];
}
