import { type ChildProcess, execFile } from "node:child_process";
import { existsSync } from "node:fs";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { within } from "../../host/async.ts";
import type { Places } from "../../host/places.ts";
import { errorCode } from "../../host/text/text-file.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { messageOf, tail } from "../../text/strings.ts";
import type { StdioAddress } from "../config.ts";
import { markStructured, unmarked } from "../numbers.ts";
import { lineReader } from "./lines.ts";

/** What a program needs to find its files and the network. Keys are passed only by a server's own `env`. */
const INHERITED =
  /^(HOME|LOGNAME|USER|PATH|SHELL|TERM|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(LOCAL)?APPDATA|COMSPEC|HOME(DRIVE|PATH)|PATHEXT|PROCESSOR_ARCHITECTURE|PROGRAM(DATA|FILES.*)|SYSTEM(DRIVE|ROOT)|USER(NAME|PROFILE)|WINDIR)$/i;

const WINDOWS = process.platform === "win32";

/**
 * A server's process. The SDK's own transport takes up to four seconds to close, and then leaves alive whatever a
 * launcher such as `npx` started. This one ends the whole process group.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  exitReason: string | undefined;
  readonly #address: StdioAddress;
  readonly #env: Places["env"];
  #process: { child: ChildProcess; exited: Promise<void> } | undefined;
  #closing: Promise<void> | undefined;
  #stderr = "";

  constructor(address: StdioAddress, env: Places["env"]) {
    this.#address = address;
    this.#env = env;
  }

  /** The SDK recognises a stdio transport by its having `stderr` and `pid`. */
  get stderr(): string {
    return this.#stderr;
  }

  get pid(): number | undefined {
    return this.#process?.child.pid;
  }

  async start(): Promise<void> {
    if (this.#closing) throw new Error("it was closed");
    const { command, args, cwd, env } = this.#address;
    if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
    const inherited = Object.fromEntries(Object.entries(this.#env).filter(([name]) => INHERITED.test(name)));
    const child = spawn(command, args, { cwd, env: { ...inherited, ...env }, detached: !WINDOWS, windowsHide: true });
    const exited = new Promise<void>((resolve) => {
      const end = (reason: string): void => {
        this.exitReason ??= reason;
        resolve();
        void this.close();
      };
      child.on("exit", (code, signal) => end(signal ? `it was ended by ${signal}` : `it exited with status ${code}`));
      child.on("error", (error) => end(errorCode(error) === "ENOENT" ? `${command} was not found` : error.message));
    });
    this.#process = { child, exited };
    const linesIn = lineReader();
    child.stdout?.setEncoding("utf8").on("data", (text: string) => this.#receive(linesIn, text));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = tail(this.#stderr + text, 2000);
    });
    child.stdin?.on("error", () => {}); // A broken pipe is reported by the exit that follows.
  }

  #receive(linesIn: (text: string) => string[], text: string): void {
    try {
      for (const line of linesIn(text)) {
        // Many servers log to stdout. Such a line is not a message, and the next may be.
        orUndefined(() => this.onmessage?.(deserializeMessage(markStructured(line))));
      }
    } catch (error) {
      this.exitReason ??= messageOf(error);
      void this.close();
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#process?.child.stdin?.write(unmarked(serializeMessage(message)));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    if (this.#process) {
      const { child, exited } = this.#process;
      const drained = new Promise((resolve) => child.once("close", resolve));
      child.stdin?.end();
      await within(100, drained);
      await signalTree(child, "SIGTERM");
      await within(1000, drained);
      await signalTree(child, "SIGKILL");
      await within(1000, exited);
      for (const stream of child.stdio) stream?.destroy();
    }
    this.onclose?.();
  }
}

async function signalTree({ pid, exitCode }: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (pid === undefined) return;
  if (WINDOWS) {
    if (exitCode === null) await new Promise((done) => execFile("taskkill", ["/T", "/F", "/PID", `${pid}`], done));
    return;
  }
  try {
    process.kill(-pid, signal);
  } catch {
    // The group is already empty.
  }
}
