import * as oauth from "oauth4webapi";
import { isLoopback } from "../../host/http/proxy.ts";
import { webFetch } from "../../host/http/web-fetch.ts";
import type { Places } from "../../host/places.ts";

// OpenAI's flow for open-source clients: https://developers.openai.com/siwc/token-sharing-open-source

type Env = Places["env"];
type Tokens = { access: string; refresh: string; expires: number };
type Registration = { issuer: string; clientId: string };

/** Stands for the client in a first sign-in, whose redirect brings the real id. */
const NEW_CLIENT = "dynamic_agent_client";
const RESOURCE = "https://api.openai.com/v1";
const PLAN_SCOPE = "chatgpt.tokens.use.direct";
const SCOPE = `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`;
const ENDED = /invalid_grant|invalid_refresh_token|token_expired|refresh_token_(invalidated|reused)/;
const TIMEOUT_MS = 30_000;

type Issuer = {
  server: oauth.AuthorizationServer;
  options: oauth.TokenEndpointRequestOptions & oauth.ValidateSignatureOptions;
};

async function discover(issuer: string, env: Env): Promise<Issuer> {
  const url = new URL(issuer);
  const options = {
    [oauth.customFetch]: webFetch(env),
    [oauth.allowInsecureRequests]: isLoopback(url),
    signal: () => AbortSignal.timeout(TIMEOUT_MS),
  };
  const server = await oauth.processDiscoveryResponse(url, await oauth.discoveryRequest(url, options));
  return { server, options };
}

const WITH_RESOURCE = { additionalParameters: { resource: RESOURCE } };

/** `clientId` and `email` are those of an earlier sign-in. `hostId` is this installation's, and never changes. */
type Start = { issuer: string; hostId: string; redirectUri: string; clientId?: string; email?: string };
type Account = Registration & Tokens & { email?: string };

/** Gives the address for the browser, and the function that takes the address that it comes back to. */
export async function startSignIn(
  start: Start,
  env: Env,
): Promise<{ url: URL; state: string; finish(redirect: URL): Promise<Account> }> {
  const { server, options } = await discover(start.issuer, env);
  const [state, nonce] = [oauth.generateRandomState(), oauth.generateRandomNonce()];
  const verifier = oauth.generateRandomCodeVerifier();
  const url = new URL(server.authorization_endpoint ?? "");
  url.search = new URLSearchParams({
    client_id: start.clientId ?? NEW_CLIENT,
    ...(start.clientId ? start.email && { login_hint: start.email } : { agent_name_hint: "weft" }),
    ext_agent_host_id: start.hostId,
    response_type: "code",
    redirect_uri: start.redirectUri,
    scope: SCOPE,
    resource: RESOURCE,
    state,
    nonce,
    code_challenge_method: "S256",
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
  }).toString();

  async function finish(redirect: URL): Promise<Account> {
    const issued = redirect.searchParams.get("client_id");
    const clientId = start.clientId ?? issued ?? NEW_CLIENT;
    const client = { client_id: clientId };
    const code = oauth.validateAuthResponse(server, client, redirect, state);
    if (clientId === NEW_CLIENT || (issued && issued !== clientId)) throw new Error("it did not register this client");
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      oauth.None(),
      code,
      start.redirectUri,
      verifier,
      { ...options, ...WITH_RESOURCE },
    );
    const granted = await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: nonce });
    await oauth.validateApplicationLevelSignature(server, response, options);
    if (!granted.scope?.split(" ").includes(PLAN_SCOPE)) throw new Error("the use of your plan was not allowed");
    const email = oauth.getValidatedIdTokenClaims(granted)?.email;
    return {
      issuer: start.issuer,
      clientId,
      email: typeof email === "string" ? email : undefined,
      ...tokensIn(granted),
    };
  }
  return { url, state, finish: (redirect) => finish(redirect).catch(explain) };
}

function tokensIn({ access_token, refresh_token, expires_in = 3600 }: oauth.TokenEndpointResponse, kept = ""): Tokens {
  return { access: access_token, refresh: refresh_token ?? kept, expires: Date.now() + expires_in * 1000 };
}

/** Undefined means that the sign-in has ended for good. A failure that may pass is thrown. */
export async function refreshTokens(login: Registration & Tokens, env: Env): Promise<Tokens | undefined> {
  const { server, options } = await discover(login.issuer, env);
  const client = { client_id: login.clientId };
  const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), login.refresh, {
    ...options,
    ...WITH_RESOURCE,
  });
  // These errors come in OAuth's shape or in that of OpenAI's API, so the text is searched.
  if (response.status >= 400 && response.status < 500 && ENDED.test(await response.clone().text())) return undefined;
  return tokensIn(await oauth.processRefreshTokenResponse(server, client, response).catch(explain), login.refresh);
}

export async function revokeTokens(login: Registration & Tokens, env: Env): Promise<void> {
  const { server, options } = await discover(login.issuer, env);
  const hinted = { ...options, additionalParameters: { token_type_hint: "refresh_token" } };
  const client = { client_id: login.clientId };
  await oauth.processRevocationResponse(
    await oauth.revocationRequest(server, client, oauth.None(), login.refresh, hinted),
  );
}

/** The library's messages leave out what the server said. */
function explain(error: unknown): never {
  if (!(error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError)) throw error;
  throw new Error([error.error, error.error_description].filter(Boolean).join(": "));
}
