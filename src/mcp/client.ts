import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import manifest from "../../package.json" with { type: "json" };
import { within } from "../host/async.ts";
import type { Places } from "../host/places.ts";
import { grouped, messageOf } from "../text/strings.ts";
import type { McpServer } from "./config.ts";
import { type Listing, listingOf, type RemoteTool } from "./listing.ts";
import { StdioTransport } from "./stdio.ts";

const MAX_TOOLS = 5000;
const MAX_PAGES = 500;

/** The SDK's own schema would refuse a whole page for one faulty tool. */
const page = z.object({ tools: z.array(z.unknown()), nextCursor: z.nullish(z.string()) });

export type McpCallOptions = { signal: AbortSignal; onProgress(text: string): void };

type Hooks = { onToolsChanged(): void; onLost(reason: string): void };

/** The connection broke during a call. `unsent` says that the server refused it unread, so it is safe to repeat. */
type Lost = { lost: string; unsent: boolean };

/** One connection to a server. This file loads the SDK, so it is imported lazily. */
export class McpClient {
  readonly #server: McpServer;
  readonly #places: Places;
  readonly #hooks: Hooks;
  #link: { client: Client; transport: Transport } | undefined;
  #closed = false;

  constructor(server: McpServer, places: Places, hooks: Hooks) {
    this.#server = server;
    this.#places = places;
    this.#hooks = hooks;
  }

  async open(): Promise<void> {
    if (this.#server.address.type === "http") return this.#connect("auto");
    try {
      // Many programs exit or stay silent when asked for their versions, so the older handshake goes first.
      await this.#connect("legacy");
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      await this.#link?.transport.close();
      await this.#connect("auto");
    }
  }

  async #connect(mode: "auto" | "legacy"): Promise<void> {
    if (this.#closed) throw new Error("it was closed");
    const transport = this.#transport();
    const client = new Client(
      { name: "weft", version: manifest.version },
      {
        versionNegotiation: { mode },
        logger: { debug(): void {}, warn(): void {} },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: this.#hooks.onToolsChanged } },
      },
    );
    this.#link = { client, transport };
    await client.connect(transport, { timeout: this.#server.timeoutMs });
    client.onclose = (): void => this.#hooks.onLost(this.explain("the connection closed"));
  }

  #transport(): Transport {
    const { address } = this.#server;
    if (address.type === "stdio") return new StdioTransport(address, this.#places.env);
    const options = { requestInit: { headers: address.headers } };
    const url = new URL(address.url);
    return address.type === "sse"
      ? new SSEClientTransport(url, options)
      : new StreamableHTTPClientTransport(url, options);
  }

  get #client(): Client {
    if (!this.#link) throw new Error("it is not connected");
    return this.#link.client;
  }

  async list(): Promise<Listing> {
    const client = this.#client;
    const entries: unknown[] = [];
    let cursor: string | null | undefined;
    for (let pages = 0; client.getServerCapabilities()?.tools && (pages === 0 || cursor); pages++) {
      const request = { method: "tools/list", params: cursor ? { cursor } : {} };
      const { tools, nextCursor } = await client.request(request, page, { timeout: this.#server.timeoutMs });
      if (pages >= MAX_PAGES || entries.length + tools.length > MAX_TOOLS) {
        throw new Error(`it lists over ${grouped(MAX_TOOLS)} tools or ${MAX_PAGES} pages`);
      }
      entries.push(...tools);
      cursor = nextCursor;
    }
    return listingOf(entries, client.getInstructions() ?? "");
  }

  async call(tool: RemoteTool, args: Record<string, unknown>, options: McpCallOptions): Promise<CallToolResult | Lost> {
    const { name, inputSchema } = tool;
    try {
      return await this.#client.callTool(
        { name, arguments: args },
        {
          toolDefinition: { name, inputSchema: { ...inputSchema, type: "object" } },
          signal: options.signal,
          timeout: this.#server.timeoutMs,
          resetTimeoutOnProgress: true,
          onprogress: ({ message, progress, total }) =>
            options.onProgress(message ?? (total ? `${progress} of ${total}` : `${progress}`)),
        },
      );
    } catch (error) {
      // A restarted server no longer knows the session. The protocol says 404, and many servers say 400.
      const unsent = error instanceof SdkHttpError && [400, 404].includes(error.status);
      const broken = unsent || error instanceof TypeError || !this.#client.transport;
      if (broken && !options.signal.aborted) return { lost: this.explain(error), unsent };
      throw new Error(this.explain(error));
    }
  }

  /** The root cause of an error, for the user. If the process has exited, it adds the end of its stderr. */
  explain(error: unknown): string {
    const transport = this.#link?.transport;
    if (transport instanceof StdioTransport && transport.exitReason) {
      return [transport.exitReason, transport.stderr.trim()].filter(Boolean).join(": ");
    }
    if (error instanceof SdkHttpError && [401, 403].includes(error.status)) {
      return `it refused access (HTTP ${error.status}). Give a token in its "headers"`;
    }
    let cause = error;
    for (let depth = 0; depth < 5 && cause instanceof Error && cause.cause instanceof Error; depth++)
      cause = cause.cause;
    const message = messageOf(cause) || messageOf(error);
    return /timed out/i.test(message)
      ? `it did not answer in ${this.#server.timeoutMs / 1000} s. Its "timeout" sets that limit`
      : message;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const transport = this.#link?.transport;
    if (transport instanceof StreamableHTTPClientTransport) await within(500, transport.terminateSession());
    await transport?.close();
  }
}
