import type { CallToolResult } from "@modelcontextprotocol/client";
import { createQueue, unlessAborted, within } from "../host/async.ts";
import { jsonDigest } from "../host/digest.ts";
import type { Places } from "../host/places.ts";
import { printable } from "../text/printable.ts";
import { head, messageOf, tail } from "../text/strings.ts";
import type { Attempt, McpClient } from "./client.ts";
import type { McpServer } from "./config.ts";
import { cachedListing, cacheListing, type Listing, type RemoteTool } from "./listing.ts";
import type { Challenge } from "./oauth/tokens.ts";
import type { McpCallOptions } from "./requests.ts";

/** A server with a cached listing starts this late, so that loading the SDK does not delay the first request. */
const HEAD_START_MS = 500;

type State =
  | { is: "starting"; settled: Promise<void> }
  | { is: "ready"; client: McpClient }
  | { is: "failed"; reason: string }
  | { is: "closed" };

/** A server for the length of a session: it starts in the background, and again when it is needed after a failure. */
export class Connection {
  readonly server: McpServer;
  /** What it offers, current or cached. The object is replaced only when that changes. */
  listing: Listing | undefined;
  state: State;
  /** What it last said about signing in. */
  challenge: Challenge | undefined;
  readonly #tokens = new Set<string>();
  readonly #places: Places;
  readonly #onNotice: (text: string) => void;
  readonly #clients = new Set<McpClient>();
  readonly #refreshes = createQueue();
  #refreshQueued = false;
  #startNow = (): void => {};

  constructor(server: McpServer, places: Places, onNotice: (text: string) => void) {
    this.server = server;
    this.#places = places;
    this.#onNotice = onNotice;
    this.listing = cachedListing(server, places);
    const needed = new Promise<void>((resolve) => {
      this.#startNow = resolve;
    });
    this.state = { is: "starting", settled: within(HEAD_START_MS, needed).then(() => this.#start()) };
    if (!this.listing) this.#startNow();
  }

  async #start(): Promise<void> {
    if (this.#closed) return;
    let client: McpClient | undefined;
    try {
      const { McpClient } = await import("./client.ts");
      if (this.#closed) return;
      const opened: McpClient = new McpClient(this.server, this.#places, {
        onListChanged: () => this.#refresh(),
        onLost: (reason) => this.#lose(opened, reason),
        onNotice: (text) => this.#onNotice(this.#redact(text)),
        onToken: (token) => this.#tokens.add(token),
        onChallenge: (challenge) => {
          this.challenge = challenge;
        },
      });
      client = opened;
      this.#clients.add(client);
      await client.open();
      const listing = await this.#list(client);
      if (this.#closed) return;
      this.state = { is: "ready", client };
      this.#adopt(listing);
    } catch (error) {
      this.#fail(client?.explain(error) ?? messageOf(error));
      if (client) void this.#release(client);
    }
  }

  get #closed(): boolean {
    return this.state.is === "closed";
  }

  /** A listing is saved and sent to the model, so it may not repeat a token. */
  async #list(client: McpClient): Promise<Listing> {
    const listing = await client.list();
    return this.#tokens.size > 0 ? JSON.parse(masked(JSON.stringify(listing), [...this.#tokens])) : listing;
  }

  #adopt(listing: Listing): void {
    for (const tool of listing.setAside) this.#onNotice(`MCP server "${this.server.name}": set aside ${tool}`);
    if (this.listing && jsonDigest(listing) === jsonDigest(this.listing)) return;
    this.listing = listing;
    cacheListing(this.server, this.#places, listing);
  }

  /** However often the server says that a list changed, one listing runs and one waits. */
  #refresh(): void {
    if (this.#refreshQueued) return;
    this.#refreshQueued = true;
    void this.#refreshes(async () => {
      if (this.state.is === "starting") await this.state.settled;
      this.#refreshQueued = false;
      const listing = this.state.is === "ready" && (await this.#list(this.state.client).catch(() => undefined));
      if (listing && !this.#closed && jsonDigest(listing) !== jsonDigest(this.listing ?? null)) this.#adopt(listing);
    });
  }

  #lose(client: McpClient, reason: string, quietly = false): void {
    if (this.state.is !== "ready" || this.state.client !== client) return;
    this.#fail(reason, quietly);
    void this.#release(client);
  }

  #fail(cause: string, quietly = false): void {
    if (this.#closed) return;
    const reason = this.#redact(cause);
    this.state = { is: "failed", reason };
    if (!quietly) this.#onNotice(`MCP server "${this.server.name}" is not running: ${reason}`);
  }

  /** Masks the server's keys, which a failing server often prints, and cuts the text to one short line. */
  #redact(text: string): string {
    const { address } = this.server;
    const values =
      address.type === "stdio"
        ? Object.values(address.env)
        : [...Object.values(address.headers), ...new URL(address.url).searchParams.values()];
    const secrets = values.map((value) => value.replace(/^(Bearer|Basic) /i, ""));
    const line = printable(masked(text, [...secrets, ...this.#tokens])).replace(/\s+/g, " ");
    return line.length > 600 ? `${head(line, 300)} … ${tail(line, 300)}` : line;
  }

  async #release(client: McpClient): Promise<void> {
    await client.close().catch(() => {});
    this.#clients.delete(client);
  }

  /** Waits for a start that is under way, or for a new one if the last failed. */
  async ensureStarted(ms: number, signal: AbortSignal): Promise<void> {
    this.#startNow();
    if (this.state.is === "failed") this.state = { is: "starting", settled: this.#start() };
    const started = this.state.is === "starting" && this.state.settled;
    await unlessAborted(signal, () => within(ms, Promise.all([started, this.#refreshes(() => {})])));
  }

  /** Connects anew, as after a sign-in. */
  async restart(signal: AbortSignal): Promise<void> {
    if (this.state.is === "ready") this.#lose(this.state.client, "it is restarting", true);
    await this.ensureStarted(this.server.timeoutMs, signal);
  }

  call(approved: RemoteTool, args: Record<string, unknown>, options: McpCallOptions): Promise<CallToolResult> {
    return this.request(async (client) => {
      const tool = this.listing?.tools.find(({ name }) => name === approved.name);
      if (!tool) throw new Error(`it no longer has the tool ${approved.name}.`);
      // The call may have been approved as read-only from a cached listing that is now out of date.
      if (approved.readOnly && !tool.readOnly)
        throw new Error(`${tool.name} is no longer read-only, so it did not run.`);
      return client.call(tool, args, options);
    }, options.signal);
  }

  /** The one way to send a request. It starts the server if need be, and repeats only what the server never read. */
  async request<T>(send: (client: McpClient) => Promise<Attempt<T>>, signal: AbortSignal): Promise<T> {
    const server = `The MCP server "${this.server.name}"`;
    for (let attempt = 1; ; attempt++) {
      await this.ensureStarted(this.server.timeoutMs, signal);
      const { state } = this;
      if (state.is !== "ready") {
        throw new Error(`${server} is not running: ${state.is === "failed" ? state.reason : `it is ${state.is}`}`);
      }
      const result = await send(state.client).catch((error: unknown) => {
        throw new Error(`${server} failed: ${this.#redact(messageOf(error))}`);
      });
      if ("value" in result) return result.value;
      const again = result.unsent && attempt === 1;
      this.#lose(state.client, result.lost, again);
      if (again) continue;
      const doubt = result.unsent ? "" : " The call may have taken effect.";
      throw new Error(`${server} was lost: ${this.#redact(result.lost)}.${doubt} The next call reconnects.`);
    }
  }

  async close(): Promise<void> {
    this.state = { is: "closed" };
    this.#startNow();
    await Promise.all([...this.#clients].map((client) => this.#release(client)));
  }
}

/** A short value is no key, and may occur by chance. */
function masked(text: string, secrets: readonly string[]): string {
  return secrets.filter(({ length }) => length >= 8).reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
}
