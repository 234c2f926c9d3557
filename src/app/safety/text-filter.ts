import { PLACEHOLDER } from "../../context/wording.ts";
import { authFileStamp } from "../../host/oauth/auth-file.ts";
import type { Places } from "../../host/places.ts";
import type { CallEnv } from "../../loop/turn.ts";
import { findInjection } from "../../permissions/injection.ts";
import { secretNames, secretValues } from "../../providers/catalogue/choose.ts";
import { oneLine } from "../../text/strings.ts";

/** What outside text passes through on its way to the model, the log or the screen. */
export type TextFilter = Pick<CallEnv, "redact" | "warnOfInjection">;

export function createTextFilter(
  places: Places,
  keysInUse: () => readonly string[],
  warn: (text: string) => void,
): TextFilter {
  let secrets: { stamp: string; values: string[] } | undefined;
  function redact(text: string): string {
    const inUse = keysInUse();
    const stamp = [authFileStamp(places), ...inUse].join("\n");
    // A token that a refresh has replaced may still be valid, so the earlier values stay secret.
    if (secrets?.stamp !== stamp)
      secrets = { stamp, values: secretValues(places, [...inUse, ...(secrets?.values ?? [])]) };
    return secrets.values.reduce((kept, key) => kept.replaceAll(key, PLACEHOLDER.key), text);
  }
  return {
    redact,
    warnOfInjection(text: string, source: string): void {
      const quote = findInjection(text);
      if (quote)
        warn(
          `Text from "${oneLine(source, 80)}" looks like an attempt to give the model orders: "${quote}". It was passed on as data.`,
        );
    },
  };
}

/** The same places, with no model key in the environment. */
export function withoutKeys(places: Places): Places {
  const hidden = new Set(secretNames(places));
  return { ...places, env: Object.fromEntries(Object.entries(places.env).filter(([name]) => !hidden.has(name))) };
}
