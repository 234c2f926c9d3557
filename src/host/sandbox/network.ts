import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server, Socket } from "node:net";
import { createInterface } from "node:readline";

export type Programs = Record<"bwrap" | "socat" | "nsenter", string>;

/** Where commands find the proxy, and its socket's name in the sandbox's folder. */
export const PROXY_PORT = 3128;
export const PROXY_SOCKET = "proxy.sock";

const START_TIMEOUT_MS = 20_000;
const SCAN_INTERVAL_MS = 500;
const MAX_PUBLISHED_PORTS = 32;
const MAX_CONNECTIONS = 64;

/** Keeps the namespace open, and starts a socat relay for each line of input. All end when weft closes that or dies. */
const RELAY_SCRIPT = 'while read -r from to; do "$0" -d -d "$from" "$to" </dev/null & done';

/**
 * A Linux network namespace that all of one session's commands share, so that a server started by one is reached by the
 * next. It has only loopback, and a relay to the proxy.
 */
export class PrivateNetwork {
  readonly #programs: Programs;
  readonly #holder: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #relays = new Map<number, Promise<void>>();
  readonly #starting = new Map<number, () => void>();
  readonly #published = new Map<number, Server>();
  readonly #bridges = new Set<ChildProcess>();
  #lastError = "";
  #pid = 0;
  #scanner: NodeJS.Timeout | undefined;
  alive = true;

  constructor(programs: Programs, folder: string) {
    this.#programs = programs;
    const namespaces = ["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent", "--info-fd", "1"];
    const holder = ["--dev-bind", "/", "/", "--", "/bin/sh", "-c", RELAY_SCRIPT, programs.socat];
    // Detached, so that Ctrl+C in the terminal does not reach it.
    this.#holder = spawn(programs.bwrap, [...namespaces, ...holder], { cwd: folder, env: {}, detached: true });
    this.#holder.stdin.on("error", () => {});
    this.#holder.on("error", (error) => {
      this.#lastError = error.message;
    });
    createInterface(this.#holder.stderr).on("line", (line) => {
      const port = /listening on .*:(\d+)$/.exec(line)?.[1];
      if (port) this.#starting.get(Number(port))?.();
      else if (this.#starting.size > 0) this.#lastError = line;
    });
    this.#ended = new Promise((done) => {
      this.#holder.on("close", () => {
        this.alive = false;
        done();
      });
    });
  }

  /** Rejects with bubblewrap's own error message. */
  async start(): Promise<void> {
    const pid = new Promise<number>((done) => {
      let info = "";
      this.#holder.stdout.on("data", (chunk) => {
        info += chunk;
        const found = /"child-pid": (\d+)\D/.exec(info);
        if (found) done(Number(found[1]));
      });
    });
    await this.#relay(PROXY_PORT, `UNIX-CONNECT:${PROXY_SOCKET}`);
    this.#pid = await pid;
    this.#keepProcessAlive(false);
  }

  /** The command line that runs what follows it inside the namespace. */
  get launcher(): [string, ...string[]] {
    return [this.#programs.nsenter, "--target", String(this.#pid), "--user", "--net", "--preserve-credentials"];
  }

  /** Makes a port of the machine's loopback reachable inside. The connection passes the proxy, which may refuse it. */
  forwardPort(host: string, port: number): Promise<void> {
    if (this.#listening().has(port)) return Promise.resolve();
    return this.#relay(port, `PROXY:127.0.0.1:${host}:${port},proxyport=${PROXY_PORT}`);
  }

  /** While on, each port that is served inside is also served on the machine's loopback, for the user's browser. */
  publish(on: boolean): void {
    if (on) {
      this.#scanner ??= setInterval(() => this.#syncPublished(this.#listening()), SCAN_INTERVAL_MS).unref();
      return;
    }
    clearInterval(this.#scanner);
    this.#scanner = undefined;
    this.#syncPublished(new Map());
    for (const bridge of this.#bridges) bridge.kill();
  }

  async close(): Promise<void> {
    const bridges = [...this.#bridges].map((bridge) => once(bridge, "close").catch(() => {}));
    this.publish(false);
    this.#keepProcessAlive(true);
    this.#holder.stdin.end();
    if (this.#pid === 0) this.#holder.kill("SIGKILL");
    await Promise.all([this.#ended, ...bridges]);
  }

  #keepProcessAlive(on: boolean): void {
    const { stdin, stdout, stderr } = this.#holder;
    for (const handle of [this.#holder, ...[stdin, stdout, stderr].filter((pipe) => pipe instanceof Socket)]) {
      if (on) handle.ref();
      else handle.unref();
    }
  }

  #relay(port: number, target: string): Promise<void> {
    const started =
      this.#relays.get(port) ??
      new Promise<void>((done, fail) => {
        const settle = (problem?: string): void => {
          clearTimeout(timer);
          this.#starting.delete(port);
          if (problem === undefined) done();
          else fail(new Error(this.#lastError || problem));
        };
        const timer = setTimeout(settle, START_TIMEOUT_MS, "socat did not start listening");
        this.#starting.set(port, settle);
        void this.#ended.then(() => settle("bubblewrap ended at once"));
        this.#holder.stdin.write(`TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=1024 ${target}\n`);
      });
    this.#relays.set(port, started);
    return started;
  }

  /** The ports that commands listen on, each with socat's address for it. */
  #listening(): Map<number, string> {
    const ports = new Map<number, string>();
    for (const [table, address] of Object.entries({ tcp6: "TCP6:[::1]", tcp: "TCP4:127.0.0.1" })) {
      try {
        const rows = readFileSync(`/proc/${this.#pid}/net/${table}`, "latin1").matchAll(/(\w{8}):(\w{4}) 0+:0000 0A /g);
        for (const [, last, hex = ""] of rows) {
          const port = Number.parseInt(hex, 16);
          // Java binds 127.0.0.1 through an IPv6 socket.
          if (!this.#relays.has(port)) ports.set(port, `${last === "0100007F" ? "TCP4:127.0.0.1" : address}:${port}`);
        }
      } catch {
        // This kernel has no IPv6.
      }
    }
    return ports;
  }

  #syncPublished(ports: Map<number, string>): void {
    for (const [port, server] of this.#published) {
      if (ports.has(port)) continue;
      server.close();
      this.#published.delete(port);
    }
    for (const [port, address] of ports) {
      if (this.#published.has(port) || this.#published.size >= MAX_PUBLISHED_PORTS) continue;
      const server = createServer({ allowHalfOpen: true }, (socket) => this.#bridge(socket, address));
      server.maxConnections = MAX_CONNECTIONS;
      // If the port is in use on the machine, it is tried again at the next scan.
      server.on("error", () => this.#published.delete(port));
      this.#published.set(port, server.listen(port, "127.0.0.1").unref());
    }
  }

  #bridge(socket: Socket, address: string): void {
    const [program, ...args] = this.launcher;
    const bridge = spawn(program, [...args, this.#programs.socat, "-t", "30", "STDIO,shut-down", address], {
      env: {},
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.#bridges.add(bridge);
    for (const emitter of [socket, bridge, bridge.stdin]) emitter.on("error", () => socket.destroy());
    socket.on("close", () => bridge.kill());
    bridge.on("close", () => {
      this.#bridges.delete(bridge);
      socket.destroySoon();
    });
    socket.pipe(bridge.stdin);
    bridge.stdout.pipe(socket);
  }
}
