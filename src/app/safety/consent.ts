import { join } from "node:path";
import type { Offer } from "../../foreign/settings/setup.ts";
import { jsonDigest } from "../../host/digest.ts";
import { displayPath, isInside } from "../../host/paths.ts";
import { printable } from "../../text/printable.ts";
import type { Runtime } from "../session/runtime.ts";
import { answerOffers, offerText } from "./trust.ts";

/**
 * Whether what a skill, a command or an agent offers may take effect. The user is asked when it is first used. The
 * answer is for these very items, since the model can edit such a file.
 */
export async function consents(
  { places, resources: { trust }, events, askUser }: Runtime,
  wanted: Offer,
  signal: AbortSignal,
): Promise<boolean> {
  const { file, scope, items } = wanted;
  const isWefts = isInside(places.weftHome, file) || file.includes(join("/", ".weft", "/"));
  if (isWefts && (scope === "home" || trust.trusted)) return true;
  const offer = { ...wanted, kind: `${wanted.kind} #${jsonDigest(items).slice(0, 16)}` };
  if (trust.accepts(offer)) return true;
  const known = trust.offers.find((each) => each.file === file && each.kind === offer.kind);
  if (known && known.answer === undefined && (scope === "home" || trust.trusted)) {
    const title = printable(`Use the ${wanted.kind} of ${displayPath(file, places)}?`);
    const choices = [{ label: "No" }, { label: "Yes, from now on" }];
    const answer = await askUser({ title, detail: printable(items.join("\n")), choices }, signal);
    if (typeof answer === "object") {
      known.answer = answer.chosen[0] === 1;
      answerOffers(places, [offer], known.answer);
    }
  }
  if (!known?.answer && !signal.aborted)
    events.warn(`${offerText(wanted, places, 3)} is not in force without your yes. Pass --trust, or use /trust.`);
  return known?.answer === true;
}
