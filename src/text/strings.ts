// Text is always cut with these functions, so that no cut leaves half a surrogate pair.

function splitsPair(text: string, index: number): boolean {
  return (text.charCodeAt(index) & 0xfc00) === 0xdc00 && (text.charCodeAt(index - 1) & 0xfc00) === 0xd800;
}

/** At most the first `length` UTF-16 units. */
export function head(text: string, length: number): string {
  const end = Math.max(0, Math.floor(length));
  return text.slice(0, splitsPair(text, end) ? end - 1 : end);
}

/** At most the last `length` UTF-16 units. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - Math.floor(length));
  return text.slice(splitsPair(text, start) ? start + 1 : start);
}

/** One line of at most `length` units, ending in an ellipsis if it was cut. */
export function oneLine(text: string, length: number): string {
  const line = head(text, length * 8)
    .replace(/\s{2,}|[^\S ]/g, " ")
    .trim();
  return line.length > length || text.length > length * 8 ? `${head(line, length - 1)}…` : line;
}

/** A shell command on one line. Its line breaks are marked, since without them two commands read as one. */
export function commandLine(command: string, length: number): string {
  return oneLine(command.trim().replaceAll("\n", " ↵ "), length);
}

/** `3 files`, `1 file`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** `a, b and 3 more`. */
export function firstFew(names: readonly string[], count = 5): string {
  return names.slice(0, count).join(", ") + (names.length > count ? ` and ${grouped(names.length - count)} more` : "");
}

/** `12,345`. Not `toLocaleString`, whose first call costs milliseconds of start-up. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** `$1.25`, with more digits for sums under a dime. */
export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** `42%`. */
export function percent(share: number, digits = 0): string {
  return `${digits > 0 ? (share * 100).toFixed(digits) : Math.round(share * 100)}%`;
}

/** `2025-12-09 00:53:29 UTC`, for an entry's timestamp. */
export function dateAndTime(timestamp: string): string {
  return `${timestamp.slice(0, 19).replace("T", " ")} UTC`;
}

/** `2025-12-09`, in the machine's time zone. */
export function localDay(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** The source of a regular expression that matches exactly this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** A Markdown code block, with a fence that nothing in `code` can close. */
export function fencedCode(code: string, language = ""): string {
  const fence = "`".repeat((code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}${language}\n${code}\n${fence}`;
}

/** Wraps `report` so that it gets each distinct message only once. */
export function withoutRepeats(report: (message: string) => void): (message: string) => void {
  const seen = new Set<string>();
  return (message) => {
    if (!seen.has(message)) report(message);
    seen.add(message);
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
