import {
  type CallToolResult,
  Client,
  type GetPromptResult,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  type RequestOptions,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import manifest from "../../package.json" with { type: "json" };
import { within, withTimeout } from "../host/async.ts";
import type { Places } from "../host/places.ts";
import { asList, asRecord } from "../parse/fields.ts";
import { grouped, messageOf } from "../text/strings.ts";
import { type HttpAddress, hasOwnAuthorization, type McpServer } from "./config.ts";
import { type Listing, listingOf, type RemoteResource, type RemoteTool, resourcesOf } from "./listing.ts";
import { type Challenge, withToken } from "./oauth/tokens.ts";
import { type McpCallOptions, Requests } from "./requests.ts";
import { exactFetch } from "./transport/http.ts";
import { StdioTransport } from "./transport/stdio.ts";

const MAX_ENTRIES = 5000;
const MAX_PAGES = 500;

/** The SDK's own schemas would refuse a whole page for one faulty entry. */
const page = z.looseObject({ nextCursor: z.nullish(z.string()) });

type Hooks = {
  onListChanged(): void;
  onLost(reason: string): void;
  onNotice(text: string): void;
  onToken(token: string): void;
  onChallenge(challenge: Challenge): void;
};

/** The connection broke during a request. `unsent` says that the server refused it unread, so it is safe to repeat. */
type Lost = { lost: string; unsent: boolean };

export type Attempt<T> = { value: T } | Lost;

/** One connection to a server. This file loads the SDK, so it is imported lazily. */
export class McpClient {
  readonly #server: McpServer;
  readonly #places: Places;
  readonly #hooks: Hooks;
  readonly #requests: Requests;
  #link: { client: Client; transport: Transport } | undefined;
  #closed = false;

  constructor(server: McpServer, places: Places, hooks: Hooks) {
    this.#server = server;
    this.#places = places;
    this.#hooks = hooks;
    this.#requests = new Requests(server, hooks.onNotice);
  }

  async open(): Promise<void> {
    const { address } = this.#server;
    if (address.type === "http") return this.#openHttp(address);
    const transport = (): Transport =>
      address.type === "stdio"
        ? new StdioTransport(address, this.#places.env)
        : this.#remote(address, SSEClientTransport);
    try {
      // Many programs exit or stay silent when asked for their versions, so the older handshake goes first.
      await this.#connect("legacy", transport);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      await this.#connect("auto", transport);
    }
  }

  async #openHttp(address: HttpAddress): Promise<void> {
    try {
      await this.#connect("auto", () => this.#remote(address, StreamableHTTPClientTransport));
    } catch (error) {
      // This is how a server on the older SSE transport answers a POST. If it is not one, the first error tells more.
      if (!(error instanceof SdkHttpError && [400, 404, 405].includes(error.status))) throw error;
      await this.#connect("legacy", () => this.#remote(address, SSEClientTransport)).catch((second: unknown) => {
        throw messageOf(second).includes(this.#signInText) ? second : error;
      });
    }
  }

  async #connect(mode: "auto" | "legacy", makeTransport: () => Transport): Promise<void> {
    await this.#link?.transport.close();
    if (this.#closed) throw new Error("it was closed");
    const transport = makeTransport();
    const onChange = { autoRefresh: false, debounceMs: 0, onChanged: this.#hooks.onListChanged };
    const client = new Client(
      { name: "weft", version: manifest.version },
      {
        versionNegotiation: { mode },
        logger: { debug(): void {}, warn(): void {} },
        listChanged: { tools: onChange, prompts: onChange },
        // It is declared even with nobody to ask, since some servers list other tools without it.
        capabilities: { elicitation: { form: {}, url: {} } },
      },
    );
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      this.#requests.answer(params, mcpReq.signal),
    );
    this.#link = { client, transport };
    // The SDK's own limit does not cover the wait for an SSE stream's first event.
    const { timeoutMs: timeout } = this.#server;
    await withTimeout(timeout, "timed out", () => client.connect(transport, { timeout }));
    client.onclose = (): void => this.#hooks.onLost(this.explain("the connection closed"));
  }

  get #signInText(): string {
    return `it needs you to sign in. Run /mcp login ${this.#server.name}, or give a token in its "headers"`;
  }

  #remote(address: HttpAddress, Kind: typeof SSEClientTransport | typeof StreamableHTTPClientTransport): Transport {
    const { onToken, onChallenge } = this.#hooks;
    const onRefused = (challenge: Challenge): Error => {
      onChallenge(challenge);
      return new Error(this.#signInText);
    };
    const send = exactFetch(this.#places.env);
    const fetch = hasOwnAuthorization(address)
      ? send
      : withToken(send, address.url, this.#places, { onToken, onRefused });
    return new Kind(new URL(address.url), { requestInit: { headers: address.headers }, fetch });
  }

  get #client(): Client {
    if (!this.#link) throw new Error("it is not connected");
    return this.#link.client;
  }

  /** A server whose prompts cannot be listed keeps its tools. */
  async list(): Promise<Listing> {
    const client = this.#client;
    const offers = client.getServerCapabilities() ?? {};
    const options = { timeout: this.#server.timeoutMs };
    const [tools, prompts] = await Promise.all([
      offers.tools ? this.#entries("tools/list", "tools", options) : [],
      offers.prompts ? this.#entries("prompts/list", "prompts", options).catch((error) => this.explain(error)) : [],
    ]);
    const instructions = client.getInstructions() ?? "";
    return listingOf({ tools, prompts, instructions, hasResources: offers.resources !== undefined });
  }

  /** Every page of a list. Only tools are taken for granted: many servers declare other lists that they lack. */
  async #entries(method: string, key: string, options: RequestOptions): Promise<unknown[]> {
    const entries: unknown[] = [];
    let cursor: string | null | undefined;
    for (let pages = 0; pages === 0 || cursor; pages++) {
      const result = await this.#client
        .request({ method, params: cursor ? { cursor } : {} }, page, options)
        .catch((error) => {
          if (key === "tools" || asRecord(error).code !== ProtocolErrorCode.MethodNotFound) throw error;
          return page.parse({});
        });
      const more = asList(result[key]);
      if (pages >= MAX_PAGES || entries.length + more.length > MAX_ENTRIES) {
        throw new Error(`it lists over ${grouped(MAX_ENTRIES)} ${key} or ${MAX_PAGES} pages`);
      }
      entries.push(...more);
      cursor = result.nextCursor;
    }
    return entries;
  }

  listResources(options: McpCallOptions): Promise<Attempt<RemoteResource[]>> {
    return this.#attempt(options, async (limits) => {
      const lists = await Promise.all([
        this.#entries("resources/list", "resources", limits),
        this.#entries("resources/templates/list", "resourceTemplates", limits),
      ]);
      return resourcesOf(lists.flat());
    });
  }

  readResource(uri: string, options: McpCallOptions): Promise<Attempt<ReadResourceResult>> {
    return this.#attempt(options, (limits) => this.#client.readResource({ uri }, limits));
  }

  getPrompt(name: string, args: Record<string, string>, options: McpCallOptions): Promise<Attempt<GetPromptResult>> {
    return this.#attempt(options, (limits) => this.#client.getPrompt({ name, arguments: args }, limits));
  }

  call(tool: RemoteTool, args: Record<string, unknown>, options: McpCallOptions): Promise<Attempt<CallToolResult>> {
    const { name, inputSchema } = tool;
    const toolDefinition = { name, inputSchema: { ...inputSchema, type: "object" as const } };
    return this.#attempt(options, (limits) =>
      this.#client.callTool({ name, arguments: args }, { ...limits, toolDefinition }),
    );
  }

  async #attempt<T>(options: McpCallOptions, send: (limits: RequestOptions) => Promise<T>): Promise<Attempt<T>> {
    try {
      return { value: await this.#requests.run(options, send) };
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
      : message.replace(/^SSE error: /, "");
  }

  async close(): Promise<void> {
    this.#closed = true;
    const transport = this.#link?.transport;
    if (transport instanceof StreamableHTTPClientTransport) await within(500, transport.terminateSession());
    await transport?.close();
  }
}
