const MAX_LINE_LENGTH = 64 * 1024 * 1024;

/** Gives a function that takes a stream's text piece by piece, and returns the lines that each piece completes. */
export function lineReader(): (text: string) => string[] {
  let unfinished = "";
  return (text) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (unfinished.length <= MAX_LINE_LENGTH) return lines;
    unfinished = "";
    throw new Error("it sent a message of over 64 MB");
  };
}
