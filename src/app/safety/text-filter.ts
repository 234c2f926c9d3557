import type { Places } from "../../host/places.ts";
import { findInjection } from "../../permissions/injection.ts";
import { secretNames, secretValues } from "../../providers/catalogue/choose.ts";
import { oneLine } from "../../text/strings.ts";

const KEY_PLACEHOLDER = "[a model key, hidden by weft]";

export type TextFilter = {
  /** Takes model keys out of a text. */
  scrub(text: string): string;
  /** Does the same to outside text on its way to the model, and tells the user if it tries to give orders. */
  admit(text: string, source: string): string;
};

export function createTextFilter(
  places: Places,
  keysInUse: () => readonly string[],
  warn: (text: string) => void,
): TextFilter {
  let secrets: { inUse: readonly string[]; values: string[] } | undefined;
  function scrub(text: string): string {
    const inUse = keysInUse();
    if (secrets?.inUse !== inUse) secrets = { inUse, values: secretValues(places, inUse) };
    return secrets.values.reduce(
      (kept, key) => (kept.includes(key) ? kept.split(key).join(KEY_PLACEHOLDER) : kept),
      text,
    );
  }
  return {
    scrub,
    admit(text: string, source: string): string {
      const kept = scrub(text);
      const quote = findInjection(kept);
      if (quote)
        warn(
          `Text from "${oneLine(source, 80)}" looks like an attempt to give the model orders: "${quote}". It was passed on as data.`,
        );
      return kept;
    },
  };
}

/** The same places, with no model key in the environment. */
export function withoutKeys(places: Places): Places {
  const hidden = new Set(secretNames(places));
  return { ...places, env: Object.fromEntries(Object.entries(places.env).filter(([name]) => !hidden.has(name))) };
}
