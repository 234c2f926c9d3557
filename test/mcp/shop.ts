import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { InvalidGrantError, InvalidTokenError, ServerError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { createMcpHandler, inputRequired, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";
import * as z from "zod";

const text = (words) => ({ content: [{ type: "text", text: words }] });

/** A server of the protocol's newest revision, made with the official SDK. */
function shopServer() {
  const server = new McpServer({ name: "shop", version: "1" }, { instructions: "All weights are in grams." });
  server.registerTool("whoami", {}, ({ http }) => text(`You sent ${http.req.headers.get("authorization")}`));
  server.registerTool("order", {}, ({ mcpReq }) => {
    if (mcpReq.inputResponses) return text(JSON.stringify(mcpReq.inputResponses.count));
    const requestedSchema = {
      type: "object",
      properties: { crates: { type: "integer", minimum: 1 } },
      required: ["crates"],
    };
    return inputRequired({ inputRequests: { count: inputRequired.elicit({ message: "How many?", requestedSchema }) } });
  });
  const argsSchema = z.object({ fruit: z.string(), note: z.string().optional() });
  server.registerPrompt("review", { description: "Review a fruit", argsSchema }, (args) => ({
    messages: [
      { role: "user", content: { type: "text", text: `Review ${JSON.stringify(args)}` } },
      { role: "user", content: { type: "resource", resource: { uri: "shop://rules", text: "Be fair." } } },
    ],
  }));
  server.registerResource("prices", "shop://prices", { description: "Today's prices" }, ({ href }) => ({
    contents: [{ uri: href, text: "quince: 3" }],
  }));
  server.registerResource(
    "item",
    new ResourceTemplate("shop://item/{id}", { list: undefined }),
    {},
    ({ href }, { id }) => ({
      contents: [{ uri: href, mimeType: "application/json", blob: Buffer.from(`{"item":"${id}"}`).toString("base64") }],
    }),
  );
  return server;
}

/**
 * Serves the shop on loopback. With `guarded`, the official SDK's OAuth router stands before it: that checks the
 * registration, the redirect and PKCE. Each refresh token works once.
 */
export async function serveShop({ guarded = false, registers = true } = {}) {
  const app = createMcpExpressApp();
  const http = createServer(app).listen(0, "127.0.0.1");
  onTestFinished(() => void http.close().closeAllConnections());
  await once(http, "listening");
  const origin = `http://127.0.0.1:${http.address().port}`;
  const url = `${origin}/mcp`;
  const [clients, codes, access, refresh] = [new Map(), new Map(), new Map(), new Map()];
  const shop = { url, clients, access, refresh, issued: [], refreshes: 0, scopes: ["read"], agrees: true, down: false };

  function issue(scopes, resource) {
    if (resource?.href !== url) throw new InvalidGrantError("The token must be for this server");
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    access.set(access_token, scopes);
    refresh.set(refresh_token, scopes);
    shop.issued.push(access_token, refresh_token);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: 3600 };
  }
  const registerClient = (client) => clients.set(client.client_id, client) && client;
  const provider = {
    clientsStore: { getClient: (id) => clients.get(id), ...(registers && { registerClient }) },
    async authorize(_, params, response) {
      const code = randomUUID();
      codes.set(code, params);
      const answer = shop.agrees ? { code } : { error: "access_denied" };
      response.redirect(`${params.redirectUri}?${new URLSearchParams({ ...answer, state: params.state })}`);
    },
    challengeForAuthorizationCode: async (_, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: async (_, code, _verifier, _uri, resource) => issue(codes.get(code).scopes, resource),
    async exchangeRefreshToken(_, token, _scopes, resource) {
      if (shop.down) throw new ServerError("Try later");
      shop.refreshes++;
      const scopes = refresh.get(token);
      if (!refresh.delete(token)) throw new InvalidGrantError("That token is spent");
      return issue(scopes, resource);
    },
    async verifyAccessToken(token) {
      if (!access.has(token)) throw new InvalidTokenError("Unknown token");
      return { token, clientId: "", scopes: access.get(token), expiresAt: Date.now() / 1000 + 60 };
    },
  };
  if (guarded) {
    app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(url) }));
    const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
    app.use("/mcp", (...args) =>
      requireBearerAuth({ verifier: provider, requiredScopes: shop.scopes, resourceMetadataUrl })(...args),
    );
  }

  const handler = createMcpHandler(shopServer);
  app.all("/mcp", async ({ method, headers, body }, response) => {
    const answer = await handler.fetch(new Request(url, { method, headers, body: body && JSON.stringify(body) }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
  return shop;
}
