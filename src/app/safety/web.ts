import type { LookupAddress } from "node:dns";
import { evidentAddress, kindOfAddress, resolveHost, usualSpelling } from "../../host/http/addresses.ts";
import { hostOf } from "../../host/http/proxy.ts";
import type { Places } from "../../host/places.ts";
import { decideAddresses, decideFetch, type FetchTarget } from "../../permissions/decide-fetch.ts";
import { type PolicyContext, type Ruling, strictest } from "../../permissions/policy.ts";

type Judge = {
  env: Places["env"];
  context(): PolicyContext;
  /** Asks the user if need be, logs the decision, and rejects if it is a no. */
  enforce(ruling: Ruling): Promise<void>;
};

/**
 * Decides whether `fetch` may send a request, and gives the addresses that it may connect to. The name is judged before
 * it is looked up, since even a lookup carries data to whoever owns the name.
 */
export async function admitRequest(url: URL, judge: Judge, signal: AbortSignal): Promise<LookupAddress[]> {
  const { env, context, enforce } = judge;
  const at = (addresses: string[]): FetchTarget => ({
    host: hostOf(url),
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    addresses: addresses.map((address) => ({ address: usualSpelling(address), kind: kindOfAddress(address) })),
  });
  const evident = evidentAddress(url);
  const named = at(evident ? [evident] : []);
  const ruling = decideFetch(named, context());
  await enforce(strictest([ruling, decideAddresses(named, context())], ruling));
  const addresses = await resolveHost(url, env, signal);
  const resolved = evident ? undefined : decideAddresses(at(addresses.map(({ address }) => address)), context());
  if (resolved && resolved.verdict !== "allow") await enforce(resolved);
  return addresses;
}
