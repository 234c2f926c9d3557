import type { Places } from "../../host/places.ts";
import { messageOf, oneLine } from "../../text/strings.ts";
import { type Api, type Authorize, type Endpoint, MissingCredentials, type Outgoing } from "../endpoint.ts";

/** A model that the user chose. `baseUrl` is its address, if one is known. With a key, no credentials are needed. */
export type AccessRequest = { places: Places; id: string; api: Api; baseUrl: string | undefined; hasKey: boolean };

export type Access = Partial<Pick<Endpoint, "baseUrl" | "authorize" | "deployment">>;

/** The value of the first of these variables that is set. */
export function firstSet(env: Places["env"], names: readonly string[] = []): string | undefined {
  return names.map((name) => env[name]?.trim()).find(Boolean);
}

/**
 * Authorizes with a cloud's chain of credentials, which `open` starts at the first request. A chain keeps what it
 * found, so it is started again after a failure: the user may have signed in since.
 */
export function fromChain(
  cloud: string,
  remedy: string,
  open: () => Promise<(request: Outgoing) => Promise<Record<string, string>>>,
): Authorize {
  let chain: ReturnType<typeof open> | undefined;
  return async (request, rejected) => {
    if (rejected || !chain) chain = open();
    try {
      return await (await chain)(request);
    } catch (error) {
      chain = undefined;
      throw noCredentials(cloud, remedy, error);
    }
  };
}

export function noCredentials(cloud: string, remedy: string, error: unknown): MissingCredentials {
  return new MissingCredentials(`No ${cloud} credentials could be used (${oneLine(messageOf(error), 300)}). ${remedy}`);
}
