import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { REVIEW } from "../../context/wording.ts";
import { runGit } from "../../host/git.ts";
import { UsageError } from "../../parse/parse.ts";
import { firstFew, oneLine } from "../../text/strings.ts";
import { diffsOf } from "../history/file-diffs.ts";
import type { Runtime } from "../session/runtime.ts";

/** The changes to review. `files` has a line for each, and `note` is what the reviewer should also know. */
export type ReviewSubject = { title: string; files: string[]; diff: string; focus: string; note?: string };

type Changes = Omit<ReviewSubject, "focus">;

const USUAL_BASES = ["origin/HEAD", "main", "master"];
const GIT_TIMEOUT_MS = 60_000;

/**
 * What `/review` means by `args`. A first word that is `all`, or names a commit or a range, chooses the changes, and the
 * rest is the focus. Otherwise they are the last prompt's, or else the session's, the uncommitted ones or the
 * branch's.
 */
export async function reviewSubject(runtime: Runtime, args: string, signal: AbortSignal): Promise<ReviewSubject> {
  const { childPlaces: places, resources, safety, events } = runtime;
  const isWithheld = safety.withheldIn(places.workspace);

  /** The files that the model may not read. */
  function hiddenAmong(paths: readonly string[]): string[] {
    const hidden = paths.filter((path) =>
      [resources.ignores, isWithheld].some((hides) => hides(resolve(places.workspace, path))),
    );
    if (hidden.length > 0) events.warn(`The review leaves out what the model may not read: ${firstFew(hidden)}.`);
    return hidden;
  }

  async function git(...words: string[]): Promise<string> {
    const result = await runGit(words, {
      folder: places.workspace,
      env: places.env,
      timeoutMs: GIT_TIMEOUT_MS,
      signal,
    });
    if ("problem" in result) throw new UsageError(`There is nothing to review: ${result.problem}`);
    return result.output;
  }
  const names = async (...words: string[]): Promise<string[]> => (await git(...words)).split("\0").filter(Boolean);
  const commitOf = (ref: string): Promise<string | undefined> =>
    git("rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`).then(
      (id) => id.trim(),
      () => undefined,
    );

  async function ofSession(all: boolean): Promise<Changes> {
    const { diffs } = await diffsOf(runtime, all, signal);
    const hidden = hiddenAmong(diffs.flatMap(({ paths }) => paths));
    const shown = diffs.filter(({ paths }) => !paths.some((path) => hidden.includes(path)));
    const title = all ? "this session's changes" : "the last prompt's changes";
    return { title, files: shown.map((diff) => diff.title), diff: shown.map(({ patch }) => patch ?? "").join("") };
  }

  /** From where `base` and `tip` parted, to `tip`. With no `tip`, to the files as they are now. */
  async function ofCommits(title: string, base: string, tip?: string): Promise<Changes> {
    const range = [(await git("merge-base", base, tip ?? "HEAD")).trim(), ...(tip ? [tip] : [])];
    const diff = ["diff", "--relative", "--no-color", ...range];
    const changed = await names(...diff, "--name-only", "--no-renames", "-z");
    const untracked = tip ? [] : await names("ls-files", "--others", "--exclude-standard", "-z");
    const hidden = hiddenAmong([...changed, ...untracked]);
    const shown = (paths: string[]): string[] => paths.filter((path) => !hidden.includes(path));
    return {
      title,
      files: [...shown(changed), ...shown(untracked).map(REVIEW.untracked)],
      diff: await git(...diff, "--", ".", ...hidden.map((path) => `:(exclude,literal)${path}`)),
      note: tip && tip !== (await commitOf("HEAD")) ? REVIEW.notCheckedOut(tip) : undefined,
    };
  }

  /** The usual base, or a commit that is behind this one, is what to compare with. Any other is what to review. */
  async function ofRef(word: string): Promise<Changes | undefined> {
    const [from, to, ...more] = await Promise.all(word.split(/\.{2,3}/).map((ref) => commitOf(ref || "HEAD")));
    if (!from || more.length > 0) return undefined;
    if (word.includes("..")) return to ? ofCommits(word, from, to) : undefined;
    const usual = (await Promise.all(USUAL_BASES.map(commitOf))).filter((id) => id !== undefined);
    if (word === (await git("branch", "--show-current")).trim())
      return ofCommits(`the branch ${word}`, usual[0] ?? from);
    const isBase = usual.includes(from) || (await git("merge-base", from, "HEAD")).trim() === from;
    return isBase
      ? ofCommits(`the changes since ${word}`, from)
      : ofCommits(`the branch ${word}`, usual[0] ?? "HEAD", from);
  }

  async function latest(): Promise<Changes> {
    for (const all of [false, true]) {
      const changes = await ofSession(all);
      if (changes.files.length > 0) return changes;
    }
    const uncommitted = await ofCommits("the uncommitted changes", "HEAD");
    const branch = uncommitted.files.length === 0 && (await git("branch", "--show-current")).trim();
    return (branch && (await ofRef(branch))) || uncommitted;
  }

  const [word = ""] = args.split(/\s/, 1);
  const named = word === "all" ? await ofSession(true) : word ? await ofRef(word) : undefined;
  if (!named && word === args && /[/.\d_-]/.test(word) && !existsSync(resolve(places.workspace, word)))
    throw new UsageError(`There is no branch, commit or file ${oneLine(word, 60)}. git branch lists the branches`);
  const changes = named ?? (await latest());
  if (changes.files.length === 0) throw new UsageError(`There is nothing to review in ${changes.title}`);
  return { ...changes, focus: named ? args.slice(word.length).trim() : args };
}
