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

/** Each line of input starts a relay. It ends, and the namespace's relays with it, when weft closes that input or dies. */
const KEEPER = 'while read -r from to; do "$0" -d -d "$from" "$to" </dev/null & done';

/**
 * A Linux network namespace that all of one session's commands share, so that a server started by one is reached by the
 * next. It has only loopback, and a relay to the proxy.
 */
export class PrivateNetwork {
  readonly #programs: Programs;
  readonly #keeper: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #relays = new Map<number, Promise<void>>();
  readonly #awaited = new Map<number, () => void>();
  readonly #published = new Map<number, Server>();
  readonly #carriers = new Set<ChildProcess>();
  #complaint = "";
  #pid = 0;
  #scanner: NodeJS.Timeout | undefined;
  alive = true;

  constructor(programs: Programs, folder: string) {
    this.#programs = programs;
    const namespaces = ["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent", "--info-fd", "1"];
    const keeper = ["--dev-bind", "/", "/", "--", "/bin/sh", "-c", KEEPER, programs.socat];
    // Detached, so that Ctrl+C in the terminal does not reach it.
    this.#keeper = spawn(programs.bwrap, [...namespaces, ...keeper], { cwd: folder, env: {}, detached: true });
    this.#keeper.stdin.on("error", () => {});
    this.#keeper.on("error", (error) => {
      this.#complaint = error.message;
    });
    createInterface(this.#keeper.stderr).on("line", (line) => {
      const port = /listening on .*:(\d+)$/.exec(line)?.[1];
      if (port) this.#awaited.get(Number(port))?.();
      else if (this.#awaited.size > 0) this.#complaint = line;
    });
    this.#ended = new Promise((done) => {
      this.#keeper.on("close", () => {
        this.alive = false;
        done();
      });
    });
  }

  /** Rejects with bubblewrap's own complaint. */
  async start(): Promise<void> {
    const pid = new Promise<number>((done) => {
      let info = "";
      this.#keeper.stdout.on("data", (chunk) => {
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
  get entrance(): [string, ...string[]] {
    return [this.#programs.nsenter, "--target", String(this.#pid), "--user", "--net", "--preserve-credentials"];
  }

  /** Makes a port of the machine's own loopback appear inside. It goes through the proxy, which still has the last word. */
  admit(host: string, port: number): Promise<void> {
    if (this.#listening().has(port)) return Promise.resolve();
    return this.#relay(port, `PROXY:127.0.0.1:${host}:${port},proxyport=${PROXY_PORT}`);
  }

  /** While on, each port that is served inside is also served on the machine's loopback, for the user's browser. */
  publish(on: boolean): void {
    if (on) {
      this.#scanner ??= setInterval(() => this.#match(this.#listening()), SCAN_INTERVAL_MS).unref();
      return;
    }
    clearInterval(this.#scanner);
    this.#scanner = undefined;
    this.#match(new Map());
    for (const carrier of this.#carriers) carrier.kill();
  }

  async close(): Promise<void> {
    const carriers = [...this.#carriers].map((carrier) => once(carrier, "close").catch(() => {}));
    this.publish(false);
    this.#keepProcessAlive(true);
    this.#keeper.stdin.end();
    if (this.#pid === 0) this.#keeper.kill("SIGKILL");
    await Promise.all([this.#ended, ...carriers]);
  }

  #keepProcessAlive(on: boolean): void {
    const { stdin, stdout, stderr } = this.#keeper;
    for (const handle of [this.#keeper, ...[stdin, stdout, stderr].filter((pipe) => pipe instanceof Socket)]) {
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
          this.#awaited.delete(port);
          if (problem === undefined) done();
          else fail(new Error(this.#complaint || problem));
        };
        const timer = setTimeout(settle, START_TIMEOUT_MS, "socat did not start listening");
        this.#awaited.set(port, settle);
        void this.#ended.then(() => settle("bubblewrap ended at once"));
        this.#keeper.stdin.write(`TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=1024 ${target}\n`);
      });
    this.#relays.set(port, started);
    return started;
  }

  /** The ports that commands listen on, each with socat's address for it. */
  #listening(): Map<number, string> {
    const ports = new Map<number, string>();
    for (const [table, address] of [
      ["tcp6", "TCP6:[::1]"],
      ["tcp", "TCP4:127.0.0.1"],
    ]) {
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

  #match(ports: Map<number, string>): void {
    for (const [port, server] of this.#published) {
      if (ports.has(port)) continue;
      server.close();
      this.#published.delete(port);
    }
    for (const [port, address] of ports) {
      if (this.#published.has(port) || this.#published.size >= MAX_PUBLISHED_PORTS) continue;
      const server = createServer({ allowHalfOpen: true }, (socket) => this.#carry(socket, address));
      server.maxConnections = MAX_CONNECTIONS;
      // A port that is taken on the machine stays its owner's, and is tried again at the next scan.
      server.on("error", () => this.#published.delete(port));
      this.#published.set(port, server.listen(port, "127.0.0.1").unref());
    }
  }

  #carry(socket: Socket, address: string): void {
    const [program, ...args] = this.entrance;
    const carrier = spawn(program, [...args, this.#programs.socat, "-t", "30", "STDIO,shut-down", address], {
      env: {},
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.#carriers.add(carrier);
    for (const emitter of [socket, carrier, carrier.stdin]) emitter.on("error", () => socket.destroy());
    socket.on("close", () => carrier.kill());
    carrier.on("close", () => {
      this.#carriers.delete(carrier);
      socket.destroySoon();
    });
    socket.pipe(carrier.stdin);
    carrier.stdout.pipe(socket);
  }
}
