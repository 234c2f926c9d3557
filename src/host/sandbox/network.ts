import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import type { NamespaceHolder } from "./holder.ts";

/** Where commands find the proxy, and its socket's name in the sandbox's folder. */
export const PROXY_PORT = 3128;
export const PROXY_SOCKET = "proxy.sock";

const SCAN_INTERVAL_MS = 500;
const MAX_PUBLISHED_PORTS = 32;
const MAX_CONNECTIONS = 64;

/**
 * A Linux network namespace that all of one session's commands share, so that a server started by one is reached by the
 * next. It has only loopback, and a relay to the proxy.
 */
export class PrivateNetwork {
  readonly #holder: NamespaceHolder;
  readonly #socat: string;
  readonly #relays = new Map<number, Promise<void>>();
  readonly #published = new Map<number, Server>();
  readonly #bridges = new Set<ChildProcess>();
  #scanner: NodeJS.Timeout | undefined;

  constructor(holder: NamespaceHolder, socat: string) {
    this.#holder = holder;
    this.#socat = socat;
  }

  start(): Promise<void> {
    return this.#relay("127.0.0.1", PROXY_PORT, `UNIX-CONNECT:${PROXY_SOCKET}`);
  }

  /** Makes a port of the machine's loopback reachable inside. The connection passes the proxy, which may refuse it. */
  forwardPort(host: string, port: number): Promise<void> {
    if (this.#listening().has(port)) return Promise.resolve();
    return this.#relay(
      host === "localhost" ? "127.0.0.1" : host,
      port,
      `PROXY:127.0.0.1:${host}:${port},proxyport=${PROXY_PORT}`,
    );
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
    await Promise.all(bridges);
  }

  #relay(address: string, port: number, target: string): Promise<void> {
    const listen = `TCP4-LISTEN:${port},bind=${address},fork,reuseaddr,backlog=1024`;
    const started =
      this.#relays.get(port) ??
      this.#holder.start([this.#socat, "-d", "-d", listen, target], new RegExp(`listening on .*:${port}$`));
    this.#relays.set(port, started);
    return started;
  }

  /** The ports that commands listen on, each with socat's address for it. */
  #listening(): Map<number, string> {
    const ports = new Map<number, string>();
    for (const [table, address] of Object.entries({ tcp6: "TCP6:[::1]", tcp: "TCP4:127.0.0.1" })) {
      try {
        const rows = readFileSync(`/proc/${this.#holder.pid}/net/${table}`, "latin1").matchAll(
          /(\w{8}):(\w{4}) 0+:0000 0A /g,
        );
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
    const [program, ...args] = this.#holder.launcher;
    const bridge = spawn(program, [...args, this.#socat, "-t", "30", "STDIO,shut-down", address], {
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
