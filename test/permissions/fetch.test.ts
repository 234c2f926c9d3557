import { expect, test } from "vitest";
import { kindOfAddress } from "../../src/host/http/addresses.ts";
import { decideAddresses, decideFetch } from "../../src/permissions/decide-fetch.ts";
import { parseRule } from "../../src/permissions/rules.ts";

// These are decisions only: nothing is looked up or connected to.

function contextWith({ allow = [], deny = [], ask = [], approval = "risky", allowedHosts = [] }) {
  const rules = { allow: allow.map(parseRule), deny: deny.map(parseRule), ask: ask.map(parseRule) };
  return { rules, approval, allowedHosts };
}

const at = (host, ...addresses) => ({
  host,
  port: 8080,
  addresses: addresses.map((address) => ({ address, kind: kindOfAddress(address, ["203.0.113.9"]) })),
});

test.each([
  ["public", "192.0.2.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:c000:201"],
  ["local", "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 203.0.113.9 224.0.0.1"],
  ["local", "::1 :: ::ffff:7f00:1 ::ffff:10.0.0.1 fd12::1 fe80::1"],
  ["metadata", "169.254.169.254 ::ffff:a9fe:a9fe 100.100.100.200 fd00:ec2::254"],
])("these addresses are %s: %s", (kind, addresses) => {
  for (const address of addresses.split(" ")) expect(kindOfAddress(address, ["203.0.113.9"]), address).toBe(kind);
});

test.each([
  [{}, "ask"],
  [{ allow: ["host(*.example.com)"] }, "allow"],
  [{ allowedHosts: ["docs.example.com"] }, "allow"],
  [{ allow: ["fetch"] }, "allow"],
  [{ allow: ["fetch"], ask: ["host(docs.*)"] }, "ask"],
  [{ approval: "never" }, "allow"],
  [{ approval: "never", allow: ["fetch"], deny: ["host(*.example.com)"] }, "refuse"],
])("with %j a name gets: %s", (policy, verdict) => {
  expect(decideFetch(at("docs.example.com"), contextWith(policy)).verdict).toBe(verdict);
});

test.each([
  [at("a.example", "192.0.2.1"), {}, "allow"],
  [at("a.example", "192.0.2.1"), { deny: ["host(192.0.2.*)"] }, "refuse"],
  [at("a.example", "192.0.2.1", "10.0.0.1"), { allow: ["host(a.example)"] }, "ask"],
  [at("10.0.0.1", "10.0.0.1"), { allow: ["host(*)", "host(*:8080)", "host", "fetch"], allowedHosts: ["*"] }, "ask"],
  [at("a.example", "10.0.0.1"), { allow: ["host(10.*)"] }, "allow"],
  [at("a.example", "127.0.0.1"), { allow: ["host(localhost)"] }, "ask"],
  [at("localhost", "127.0.0.1"), { allowedHosts: ["localhost:8080"] }, "allow"],
  [at("localhost", "127.0.0.1"), { allow: ["host(localhost:3000)"] }, "ask"],
  [at("localhost", "127.0.0.1"), { approval: "never" }, "allow"],
  [at("a.example", "169.254.169.254"), {}, "ask"],
  [at("a.example", "169.254.169.254"), { approval: "never", allow: ["host(*)"] }, "refuse"],
])("%j with %j gets: %s", (destination, policy, verdict) => {
  expect(decideAddresses(destination, contextWith(policy)).verdict).toBe(verdict);
});

test.each(["10.0.0.1", "::1", "169.254.169.254"])("the rule that always adds for %s lifts the question", (address) => {
  const { always, reason } = decideAddresses(at("a.example", address), contextWith({}));
  expect(reason).toContain("a.example leads to");
  expect(decideAddresses(at("a.example", address), contextWith({ allow: always })).verdict).toBe("allow");
});
