import { once } from "node:events";
import type { Server as HttpServer } from "node:http";
import { createServer, type ListenOptions, type Socket } from "node:net";
import type { Places } from "../places.ts";

/** Resolves to the reason for a refusal, or to nothing when the host may be reached. */
export type HostFilter = (host: string, port: number) => Promise<string | undefined>;

/** `port` is 0 on a Unix socket. */
type Proxy = { port: number; close(): Promise<void> };

/** The sandbox's only route to the network. The HTTP proxy loads at the first connection: most sessions make none. */
export async function startProxy(
  address: ListenOptions,
  token: string | undefined,
  filter: HostFilter,
  env: Places["env"],
): Promise<Proxy> {
  const sockets = new Set<Socket>();
  let http: Promise<HttpServer> | undefined;
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
    http ??= httpProxy(token, filter, env);
    http.then(
      (proxy) => proxy.emit("connection", socket) && socket.resume(),
      () => socket.destroy(),
    );
  });
  await once(server.listen(address).unref(), "listening");
  const bound = server.address();
  return {
    port: typeof bound === "object" ? (bound?.port ?? 0) : 0,
    async close(): Promise<void> {
      for (const socket of sockets) socket.destroy();
      await new Promise((done) => server.close(done));
      (await http?.catch(() => undefined))?.close();
    },
  };
}

async function httpProxy(token: string | undefined, filter: HostFilter, env: Places["env"]): Promise<HttpServer> {
  const [{ createHttpProxyServer }, { canonicalizeHost, isValidHost, resolveParentProxy }, addresses] =
    await Promise.all([
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
    ]);
  const http = env.HTTP_PROXY ?? env.http_proxy ?? "";
  const https = env.HTTPS_PROXY ?? env.https_proxy ?? http;
  return createHttpProxyServer({
    proxyAuthToken: token,
    parentProxy: resolveParentProxy({ http, https, noProxy: env.NO_PROXY ?? env.no_proxy ?? "" }),
    // Refuses an allowed name that resolves to one of this machine's own addresses.
    lookupFor: addresses.createResolvedAddressGuard().lookupFor,
    async filter(port, host, _socket, _command, explain): Promise<boolean> {
      const refusal = isValidHost(host) ? await filter(canonicalizeHost(host) ?? host, port) : "It is not a host name.";
      if (refusal !== undefined) explain?.(refusal);
      return refusal === undefined;
    },
  });
}
