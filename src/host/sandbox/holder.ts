import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { shellQuoted } from "../process/shell.ts";

const ANSWER_TIMEOUT_MS = 20_000;

/**
 * A shell that keeps one session's Linux namespaces open, and runs weft's own programs in them: the relays of the
 * network, and mounts. No command of the model's can reach it. It ends, and they with it, when weft closes or dies.
 */
export class NamespaceHolder {
  readonly #nsenter: string;
  readonly #shell: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #waiting = new Set<(line: string) => void>();
  readonly #pid: Promise<RegExpExecArray>;
  #lastError = "";
  #count = 0;
  pid = 0;
  alive = true;

  /** Relative paths in what it runs start at `folder`. */
  constructor({ bwrap, nsenter }: Record<"bwrap" | "nsenter", string>, folder: string) {
    this.#nsenter = nsenter;
    const namespaces = ["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent", "--info-fd", "1"];
    // Mounting needs capabilities. They hold only in its own namespaces.
    const shell = ["--cap-add", "ALL", "--dev-bind", "/", "/", "--", "/bin/sh"];
    // Detached, so that Ctrl+C in the terminal does not reach it.
    this.#shell = spawn(bwrap, [...namespaces, ...shell], { cwd: folder, env: {}, detached: true });
    this.#shell.stdin.on("error", () => {});
    this.#shell.on("error", (error) => {
      this.#lastError = error.message;
    });
    const announce = (line: string): void => {
      for (const hear of this.#waiting) hear(line);
    };
    createInterface(this.#shell.stdout).on("line", announce);
    createInterface(this.#shell.stderr).on("line", (line) => {
      this.#lastError = line;
      announce(line);
    });
    this.#ended = new Promise((done) => {
      this.#shell.on("close", () => {
        this.alive = false;
        done();
      });
    });
    this.#pid = this.#heard(/"child-pid": (\d+)/);
  }

  /** Rejects with bubblewrap's own error message. */
  async ready(): Promise<void> {
    this.pid = Number((await this.#pid)[1]);
    this.#keepProcessAlive(false);
  }

  /** The command line that runs what follows it inside the namespaces. */
  get launcher(): [string, ...string[]] {
    return [this.#nsenter, "--target", String(this.pid), "--user", "--net", "--mount", "--preserve-credentials"];
  }

  /** Starts a program that keeps running, and waits until it prints a line like `sign` to stderr. */
  async start(words: string[], sign: RegExp): Promise<void> {
    this.#shell.stdin.write(`${words.map(shellQuoted).join(" ")} </dev/null &\n`);
    await this.#heard(sign);
  }

  /** Runs a program to its end, and tells whether it succeeded. */
  async run(words: string[]): Promise<boolean> {
    const id = ++this.#count;
    this.#shell.stdin.write(`${words.map(shellQuoted).join(" ")} </dev/null; echo "status ${id} $?" >&2\n`);
    return (await this.#heard(new RegExp(`^status ${id} (\\d+)$`)))[1] === "0";
  }

  async close(): Promise<void> {
    this.#keepProcessAlive(true);
    this.#shell.stdin.end();
    if (this.pid === 0) this.#shell.kill("SIGKILL");
    await this.#ended;
  }

  #heard(sign: RegExp): Promise<RegExpExecArray> {
    return new Promise((done, fail) => {
      const settle = (outcome: RegExpExecArray | string): void => {
        clearTimeout(timer);
        this.#waiting.delete(hear);
        if (typeof outcome === "string") fail(new Error(this.#lastError || outcome));
        else done(outcome);
      };
      const hear = (line: string): void => {
        const found = sign.exec(line);
        if (found) settle(found);
      };
      const timer = setTimeout(settle, ANSWER_TIMEOUT_MS, "bubblewrap did not answer");
      this.#waiting.add(hear);
      void this.#ended.then(() => settle("bubblewrap ended at once"));
    });
  }

  #keepProcessAlive(on: boolean): void {
    const { stdin, stdout, stderr } = this.#shell;
    for (const handle of [this.#shell, ...[stdin, stdout, stderr].filter((pipe) => pipe instanceof Socket)]) {
      if (on) handle.ref();
      else handle.unref();
    }
  }
}
