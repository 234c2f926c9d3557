import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIP, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import { unlessAborted } from "../async.ts";
import type { Places } from "../places.ts";
import { hostOf, proxyFor } from "./proxy.ts";

/** `metadata` is where a cloud's machines get their credentials. `local` is this machine or a private network. */
export type AddressKind = "public" | "local" | "metadata";

const METADATA = "169.254.0.0/16 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/64 fd20:ce::254/128";
const LOCAL =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 224.0.0.0/3 ::/96 fc00::/7 fe80::/9 ff00::/8";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

/** An IPv4 range also covers its addresses written as IPv6. */
function inRanges(address: string, ranges: readonly string[]): boolean {
  const list = new BlockList();
  for (const [network = "", bits] of ranges.map((range) => range.split("/"))) {
    if (bits) list.addSubnet(network, Number(bits), familyOf(network));
    else list.addAddress(network, familyOf(network));
  }
  return list.check(address, familyOf(address));
}

/** `own` are this machine's addresses, which may be public ones. */
export function kindOfAddress(address: string, own: readonly string[] = ownAddresses()): AddressKind {
  if (inRanges(address, METADATA.split(" "))) return "metadata";
  return inRanges(address, [...LOCAL.split(" "), ...own]) ? "local" : "public";
}

function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
}

/** An IPv4 address can also be written as IPv6, and a rule for it must cover both. */
export function usualSpelling(address: string): string {
  const [, high, low] =
    (isIPv6(address) && /^\[::ffff:(\w+):(\w+)\]$/.exec(URL.parse(`http://[${address}]`)?.hostname ?? "")) || [];
  if (!high || !low) return address;
  return Buffer.from(high.padStart(4, "0") + low.padStart(4, "0"), "hex").join(".");
}

/** The host's IP address, if the URL shows it without a name server being asked. */
export function evidentAddress(url: URL): string | undefined {
  const host = hostOf(url);
  if (isIP(host)) return host;
  return host === "localhost" ? "127.0.0.1" : undefined;
}

/** Behind a proxy there may be no name server. The proxy then resolves the name, and there are no addresses. */
export function resolveHost(url: URL, env: Places["env"], signal: AbortSignal): Promise<LookupAddress[]> {
  return unlessAborted(signal, () =>
    lookup(hostOf(url), { all: true }).catch(() => {
      if (proxyFor(url, env)) return [];
      throw new Error(`The name ${url.hostname} could not be found.`);
    }),
  );
}
