import { once } from "node:events";
import { unlessAborted } from "../async.ts";

/** Where a browser returns to after a sign-in (RFC 8252). */
export type RedirectListener = {
  /** The `redirect_uri`. */
  uri: string;
  /** The address that the browser came back to with this `state`. Its query holds a `code` or an `error`. */
  received(state: string, signal: AbortSignal): Promise<URL>;
  /** Takes that address from a user whose browser is on another machine. False if no sign-in is waiting for it. */
  paste(address: string): boolean;
  close(): void;
};

/** Listens on loopback until it is closed. Without a `port`, it takes a free one. */
export async function listenForRedirect(path: string, port = 0): Promise<RedirectListener> {
  const waiting = new Map<string | null, (address: URL) => void>();

  // Any web page can send a request here, so one without the right `state` must not end the sign-in.
  function accept(address: string): boolean {
    if (!URL.canParse(address, "http://127.0.0.1")) return false;
    const url = new URL(address, "http://127.0.0.1");
    const resolve = url.pathname === path ? waiting.get(url.searchParams.get("state")) : undefined;
    resolve?.(url);
    return resolve !== undefined;
  }

  const server = process.getBuiltinModule("node:http").createServer((request, response) => {
    const accepted = accept(request.url ?? "");
    response.writeHead(accepted ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    response.end(accepted ? "You can close this tab and go back to weft." : "weft is not waiting for this sign-in.");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const bound = server.address();
  return {
    uri: `http://127.0.0.1:${typeof bound === "object" && bound?.port}${path}`,
    received: (state, signal) => unlessAborted(signal, () => new Promise((resolve) => waiting.set(state, resolve))),
    paste: (address) => accept(address.trim()),
    close(): void {
      server.close();
      // A browser may hold a spare connection open, which would keep the process running.
      server.closeAllConnections();
    },
  };
}

/** Tries to open a web address in the user's browser. There may be none, so the caller shows the address too. */
export async function openBrowser(address: URL): Promise<void> {
  // The address may come from a server, and another scheme could start any program.
  if (!/^https?:$/.test(address.protocol)) return;
  const { default: open } = await import("open");
  await open(address.href).catch(() => {});
}
