import {
  type AuthorizationServerMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  isSpecType,
  OAuthError,
  OAuthErrorCode,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { webFetch } from "../../host/http/web-fetch.ts";
import { readAuthFile, updateAuthEntry } from "../../host/oauth/auth-file.ts";
import type { Places } from "../../host/places.ts";
import { messageOf } from "../../text/strings.ts";

const OAUTH_TIMEOUT_MS = 30_000;

/** An entry of `auth.json`. The tokens are kept with the service that issued them, and are renewed only there. */
const grantSchema = z.object({
  type: z.literal("oauth"),
  version: z.literal(1),
  access: z.string(),
  refresh: z.optional(z.string()),
  expires: z.optional(z.number()),
  scope: z.optional(z.string()),
  resource: z.optional(z.string()),
  client: z.looseObject({ client_id: z.string() }),
  service: z.string(),
  metadata: z.optional(z.custom<AuthorizationServerMetadata>(isSpecType.OAuthMetadata)),
});

export type Grant = z.infer<typeof grantSchema>;

/** What a server said when it refused a request: where to sign in, and for which rights. */
export type Challenge = { resourceMetadataUrl?: URL; scope?: string };

/** Tokens belong to an address. A project that gives another server the same name does not get them. */
function entryFor(url: string): string {
  return `mcp:${new URL(url).href}`;
}

export async function savedGrant(url: string, places: Places): Promise<Grant | undefined> {
  return grantSchema.safeParse((await readAuthFile(places))[entryFor(url)]).data;
}

/** Undefined signs out. */
export async function saveGrant(url: string, places: Places, grant: Grant | undefined): Promise<void> {
  await updateAuthEntry(places, entryFor(url), () => grant);
}

/** The part of a grant that a token response gives. */
export function fieldsOf(
  tokens: OAuthTokens,
  scope: string | undefined,
): Pick<Grant, "access" | "refresh" | "expires" | "scope"> {
  const expires = tokens.expires_in ? Date.now() + tokens.expires_in * 1000 : undefined;
  return { access: tokens.access_token, refresh: tokens.refresh_token, expires, scope: tokens.scope ?? scope };
}

/** `fetch` for the requests of OAuth itself, to which the SDK gives no time limit. */
export function oauthFetch({ env }: Places): FetchLike {
  return (url, init) => webFetch(env)(url, { ...init, signal: AbortSignal.timeout(OAUTH_TIMEOUT_MS) });
}

type Hooks = {
  /** Hears of each token that is sent, so that it can be masked in what the server says. */
  onToken(token: string): void;
  /** Gives the error to fail the request with. */
  onRefused(challenge: Challenge): Error;
};

/**
 * Adds the saved token to each request, and renews one that has expired. The SDK could do that, but it would take no
 * lock, so two processes could spend one refresh token. It would also start a sign-in that nobody asked for.
 */
export function withToken(send: FetchLike, server: string, places: Places, hooks: Hooks): FetchLike {
  return async (url, init) => {
    function sendWith(grant: Grant | undefined): Promise<Response> {
      const headers = new Headers(init?.headers);
      if (grant) headers.set("authorization", `Bearer ${grant.access}`);
      if (grant) hooks.onToken(grant.access);
      return send(url, { ...init, headers });
    }

    const saved = await savedGrant(server, places);
    const expired = saved?.refresh && saved.expires && saved.expires < Date.now();
    let response = await sendWith(expired ? await renew(saved, server, places) : saved);
    const renewed = response.status === 401 && saved && !expired && (await renew(saved, server, places));
    if (renewed) {
      await response.body?.cancel();
      response = await sendWith(renewed);
    }
    const { error, ...challenge } = extractWWWAuthenticateParams(response);
    if (response.status !== 401 && !(response.status === 403 && error === "insufficient_scope")) return response;
    await response.body?.cancel();
    throw hooks.onRefused(challenge);
  };
}

/** Undefined if the user must sign in again. A service that is only down keeps the grant. */
function renew(stale: Grant, server: string, places: Places): Promise<Grant | undefined> {
  return updateAuthEntry(places, entryFor(server), async (entry) => {
    const grant = grantSchema.safeParse(entry).data;
    // Another request, or another process, has renewed it meanwhile.
    if (grant?.access !== stale.access) return grant;
    const { service, metadata, client: clientInformation, refresh: refreshToken, resource } = grant;
    if (!refreshToken) return undefined;
    try {
      const options = { metadata, clientInformation, refreshToken, resource, fetchFn: oauthFetch(places) };
      return { ...grant, ...fieldsOf(await refreshAuthorization(service, options), grant.scope) };
    } catch (error) {
      const final: string[] = [
        OAuthErrorCode.InvalidGrant,
        OAuthErrorCode.InvalidClient,
        OAuthErrorCode.UnauthorizedClient,
      ];
      if (error instanceof OAuthError && final.includes(error.code)) return undefined;
      throw new Error(`its sign-in could not be renewed (${messageOf(error).replaceAll(refreshToken, "***")})`);
    }
  });
}
