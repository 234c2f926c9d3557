import type { Places } from "../places.ts";

/** The host with no brackets and no last dot. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, "");
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|::1)$/.test(hostOf(url));
}

/** Whether `url` is on this machine or a private network. */
export function isLocalNetwork(url: URL): boolean {
  const nearby =
    /^((10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+|f[cd]\w\w:.*|[^.:]+|.+\.(local|lan|internal))$/;
  return isLoopback(url) || nearby.test(hostOf(url));
}

/** The proxy that the environment names for `url`. Loopback has none unless `NO_PROXY` holds `<-loopback>`. */
export function proxyFor(url: URL, env: Places["env"]): string | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim();
  const proxy = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  if (!proxy) return undefined;
  const exempt = variable("no_proxy")
    .toLowerCase()
    .split(/[\s,]+/);
  if (isLoopback(url) && !exempt.includes("<-loopback>")) return undefined;
  if (exempt.some((entry) => covers(entry, url))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function covers(entry: string, url: URL): boolean {
  const host = hostOf(url);
  if (entry === "*" || entry === host) return true;
  const [, network, bits] = /^([\d.]+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return /^[\d.]+$/.test(host) && leadingBits(host, Number(bits)) === leadingBits(network, Number(bits));
  const [, name, port] = /^\*?\.?\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  return name !== undefined && (host === name || host.endsWith(`.${name}`));
}

function leadingBits(address: string, bits: number): number {
  return Math.floor(address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0) / 2 ** (32 - bits));
}
