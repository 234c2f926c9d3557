import { hostAllowance, hostLabel, hostRestriction } from "./decide.ts";
import { allow, allowedBy, ask, askOrRefuse, type PolicyContext, type Ruling, strictest } from "./policy.ts";
import { exactly, ruleForTool } from "./rules.ts";

/** Where a request is to go. `addresses` are those that `host` is known to stand for so far. */
export type FetchTarget = {
  host: string;
  port: number;
  addresses: readonly { address: string; kind: "public" | "local" | "metadata" }[];
};

/** Judges the host as it is named, as for a command. A bare `fetch` rule allows every name. */
export function decideFetch({ host, port }: FetchTarget, context: PolicyContext): Ruling {
  const name = hostLabel(host, port);
  const blanket = ruleForTool(context.rules.allow, "fetch");
  return (
    hostRestriction(host, port, context) ??
    hostAllowance(host, port, context) ??
    (blanket ? allowedBy(blanket) : ask(context, `${name} is not an allowed host.`, [ruleFor(name)]))
  );
}

/**
 * Judges where the name leads, since whoever owns a name can point it anywhere. An address that is not public needs a
 * rule that spells it, or its start: `host(*)` and the rule for the name are not enough.
 */
export function decideAddresses({ host, port, addresses }: FetchTarget, context: PolicyContext): Ruling {
  const spelled = (pattern: string): boolean => !pattern.startsWith("*");
  const rulings = addresses.flatMap(({ address, kind }) => {
    const restricted = hostRestriction(address, port, context);
    if (kind === "public") return [restricted];
    // No name server decides what `localhost` means, so it is as good as the address.
    const name = hostLabel(host === "localhost" ? host : address, port);
    const allowed = [address, ...(host === "localhost" ? [host] : [])]
      .map((each) => hostAllowance(each, port, context, spelled))
      .find(Boolean);
    const subject = name === hostLabel(host, port) ? name : `${host} leads to ${name}, which`;
    const rule = ruleFor(name);
    const unlisted =
      kind === "metadata"
        ? askOrRefuse(
            context,
            `${subject} may give out a cloud's credentials.`,
            [rule],
            `add ${rule} to permissions.allow`,
          )
        : ask(context, `${subject} is this machine or on a private network.`, [rule]);
    return [restricted, allowed ?? unlisted];
  });
  return strictest(rulings, allow("Its address is public."));
}

function ruleFor(name: string): string {
  return `host(${exactly(name)})`;
}
