import { randomUUID } from "node:crypto";
import {
  auth,
  computeScopeUnion,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  type StoredOAuthClientInformation,
} from "@modelcontextprotocol/client";
import { onAbortOrTimeout, unlessAborted } from "../../host/async.ts";
import { listenForRedirect, type RedirectListener } from "../../host/oauth/redirect.ts";
import type { Places } from "../../host/places.ts";
import type { AskUser } from "../../loop/ask.ts";
import type { HttpAddress } from "../config.ts";
import { type Challenge, fieldsOf, oauthFetch, savedGrant, saveGrant } from "./tokens.ts";

export type SignInOptions = {
  places: Places;
  challenge: Challenge | undefined;
  signal: AbortSignal;
  /** Takes the user to the page where they sign in. */
  show(page: URL): Promise<void>;
  askUser: AskUser;
};

/** What the SDK hands over between the steps of one sign-in. Nothing is saved until the last has succeeded. */
type Flow = {
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  verifier?: string;
  page?: URL;
  tokens?: OAuthTokens;
};

const WAIT_MINUTES = 10;

/** The SDK finds the server's sign-in service, registers weft there, and runs the code flow with PKCE. */
export async function signIn({ url, oauth = {} }: HttpAddress, options: SignInOptions): Promise<void> {
  const { places, challenge, signal } = options;
  const { clientId, clientSecret, callbackPort } = oauth;
  const listener = await listenForRedirect("/callback", callbackPort);
  try {
    // An address that was registered by hand has a fixed port and, by custom, this name.
    const redirectUrl = callbackPort ? listener.uri.replace("127.0.0.1", "localhost") : listener.uri;
    const flow: Flow = { client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined };
    const state = randomUUID();
    const provider = providerFor(flow, redirectUrl, state);
    // A server that wants more rights names only those that are missing.
    const scope = oauth.scope ?? computeScopeUnion((await savedGrant(url, places))?.scope, challenge?.scope);
    const { resourceMetadataUrl } = challenge ?? {};
    const request = { serverUrl: url, resourceMetadataUrl, scope, fetchFn: oauthFetch(places) };
    await unlessAborted(signal, () => auth(provider, request));
    if (!flow.page) throw new Error("it gave no page to sign in at");

    const answer = (await redirectAfter(flow.page, state, listener, options)).searchParams;
    const authorizationCode = answer.get("code");
    if (!authorizationCode)
      throw new Error(`it was refused (${answer.get("error_description") ?? answer.get("error")})`);
    await unlessAborted(signal, () =>
      auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined }),
    );

    const { client, discovery, resource, tokens } = flow;
    if (!client || !discovery || !tokens) throw new Error("it gave no token");
    const issuer = { service: discovery.authorizationServerUrl, metadata: discovery.authorizationServerMetadata };
    const granted = fieldsOf(tokens, flow.page.searchParams.get("scope") ?? undefined);
    await saveGrant(url, places, { type: "oauth", version: 1, ...granted, resource, client, ...issuer });
  } finally {
    listener.close();
  }
}

function providerFor(flow: Flow, redirectUrl: string, state: string): OAuthClientProvider {
  const keep =
    <K extends keyof Flow>(key: K) =>
    (value: Flow[K]): void => {
      flow[key] = value;
    };
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "weft",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: { debug(): void {}, warn(): void {} },
    state: () => state,
    clientInformation: () => flow.client,
    saveClientInformation: keep("client"),
    discoveryState: () => flow.discovery,
    saveDiscoveryState: keep("discovery"),
    saveResourceUrl: keep("resource"),
    codeVerifier: () => flow.verifier ?? "",
    saveCodeVerifier: keep("verifier"),
    redirectToAuthorization: keep("page"),
    tokens: () => flow.tokens,
    saveTokens: keep("tokens"),
  };
}

/** Shows the page, and waits for the browser to come back or for the user to paste where it ended. */
async function redirectAfter(
  page: URL,
  state: string,
  listener: RedirectListener,
  options: SignInOptions,
): Promise<URL> {
  const over = new AbortController();
  const end = (why: string): void => over.abort(new Error(why));
  const release = onAbortOrTimeout(options.signal, WAIT_MINUTES * 60_000, (timedOut) =>
    end(timedOut ? `the browser did not come back in ${WAIT_MINUTES} minutes` : "it was cancelled"),
  );

  async function offerToPaste(problem = ""): Promise<void> {
    const detail = `${problem}If your browser is on another machine, it ends at a page that does not load. Paste that page's address.`;
    const answer = await options.askUser({ title: "Waiting for you to sign in", detail, freeText: true }, over.signal);
    if (answer === "declined") end("it was cancelled");
    else if (answer !== "unanswered" && !listener.paste(answer.text)) await offerToPaste("That is not the address.\n");
  }

  try {
    const received = listener.received(state, over.signal);
    return await Promise.race([
      received,
      options
        .show(page)
        .then(() => offerToPaste())
        .then(() => received),
    ]);
  } finally {
    release();
    over.abort();
  }
}
