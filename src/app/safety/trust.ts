import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Offer } from "../../foreign/settings/setup.ts";
import { displayPath, isInside } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { foldersAbove, type ProjectFolder } from "../../host/project.ts";
import { writePrivateJson } from "../../host/text/private-file.ts";
import { readVersioned } from "../../host/text/versioned-file.ts";
import { UsageError } from "../../parse/parse.ts";
import { printable } from "../../text/printable.ts";
import { firstFew, oneLine } from "../../text/strings.ts";

const VERSION = 1;
/** The kind of answer that covers weft's own files in one folder above the workspace, and nothing else under it. */
const OWN_FILES = "weft's files";

/** `offers` holds the answers about other agents' files, by path and then by kind. */
type Store = { folders: Record<string, boolean>; offers?: Record<string, Record<string, boolean>> };

/** What the user has said yes to, as it stood when a session read its files. */
export type Trust = {
  /** Whether the workspace is trusted. */
  trusted: boolean;
  above: ProjectFolder[];
  /** A folder's trust does not cover an offer: the user has to have seen it. */
  accepts(offer: Offer): boolean;
  /** All that `accepts` was asked about. One with no `answer` waits for the user's. */
  offers: (Offer & { answer: boolean | undefined })[];
};

function read({ weftHome }: Places): ReturnType<typeof readVersioned<Store>> {
  const answers = z.record(z.string(), z.boolean());
  const schema = z.object({ folders: answers, offers: z.optional(z.record(z.string(), answers)) });
  return readVersioned(join(weftHome, "trust.json"), VERSION, schema);
}

/** If the store cannot be read, nothing is trusted. */
function answersOf(places: Places): Store {
  const store = read(places);
  return store && "value" in store ? store.value : { folders: {} };
}

/** The nearest enclosing folder in the store decides. */
function trusts({ folders }: Store, start: string): boolean {
  for (let folder = start; ; folder = dirname(folder)) {
    const answer = folders[folder];
    if (answer !== undefined || dirname(folder) === folder) return answer === true;
  }
}

/** `forced` is `--trust` or a program's option, and answers everything for this run. */
export function openTrust(places: Places, forced: boolean | undefined): Trust {
  const store = forced === undefined ? answersOf(places) : { folders: {} };
  const trusted = forced ?? trusts(store, places.workspace);
  const above = foldersAbove(places).map((path) => ({
    path,
    trusted: forced ?? (trusted && (trusts(store, path) || store.offers?.[path]?.[OWN_FILES] === true)),
  }));
  const offers: Trust["offers"] = [];
  function accepts(offer: Offer): boolean {
    const saved = offer.scope === "home" || trusted ? store.offers?.[offer.file]?.[offer.kind] : undefined;
    const answer = forced ?? saved;
    if (!offers.some(({ file, kind }) => file === offer.file && kind === offer.kind)) offers.push({ ...offer, answer });
    return answer === true;
  }
  return { trusted, above, accepts, offers };
}

function update(places: Places, change: (store: Required<Store>) => void): void {
  const found = read(places);
  if (found && "problem" in found) throw new UsageError(found.problem);
  const store = { folders: {}, offers: {}, ...found?.value };
  change(store);
  writePrivateJson(join(places.weftHome, "trust.json"), { version: VERSION, ...store });
}

/**
 * Remembers that the workspace, and every folder in it, is trusted. So are the `files` of weft's that lie in the folders
 * above it. `false` withdraws that, and every yes to a file in the workspace.
 */
export function trustFolder(places: Places, trusted = true, files: readonly string[] = []): void {
  const holders = files.length > 0 ? foldersAbove(places) : [];
  update(places, ({ folders, offers }) => {
    folders[places.workspace] = trusted;
    for (const file of files.filter((each) => !isInside(places.workspace, each))) {
      const holder = holders.findLast((folder) => isInside(folder, file));
      if (holder) offers[holder] = { [OWN_FILES]: true };
    }
    if (!trusted) for (const file of Object.keys(offers)) if (isInside(places.workspace, file)) delete offers[file];
  });
}

export function answerOffers(places: Places, answered: readonly Offer[], answer: boolean): void {
  if (answered.length === 0) return;
  update(places, ({ offers }) => {
    for (const { file, kind } of answered) offers[file] = { ...offers[file], [kind]: answer };
  });
}

export function waitingOffers({ offers }: Trust, scope?: Offer["scope"]): Offer[] {
  return offers.filter((offer) => offer.answer === undefined && offer.scope === (scope ?? offer.scope));
}

/** `.claude/settings.json: hooks`. */
export function offerName({ file, kind }: Offer, places: Places): string {
  return `${displayPath(file, places)}: ${kind}`;
}

/** The name with at most `count` of its items. */
export function offerText(offer: Offer, places: Places, count: number): string {
  const items = offer.items.map((item) => oneLine(item, 160));
  return printable(`${offerName(offer, places)} (${firstFew(items, count)})`);
}
