import { asList, asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import { printable } from "../../text/printable.ts";
import { counted, head, tail } from "../../text/strings.ts";

/** A training log or a table would otherwise crowd out the code. */
const OUTPUT_LENGTH = 3000;

/** A Jupyter notebook's cells and their outputs. Undefined if the text is not one, as after a merge conflict. */
export function notebookText(json: string): string | undefined {
  const { cells } = asRecord(fromJson(json));
  if (!Array.isArray(cells)) return undefined;
  const parts = cells.map(asRecord).flatMap((cell, index) => {
    const outputs = asList(cell.outputs).map((output) => shortened(outputText(asRecord(output))));
    const source = [`[Cell ${index + 1}, ${asString(cell.cell_type)}]`, joined(cell.source)];
    return outputs.length ? [...source, "[Output]", ...outputs] : source;
  });
  const heading = `[A notebook of ${counted(cells.length, "cell")}. The file is JSON with a string for each line, so edit within one line at a time, escaped as JSON.]`;
  return `${[heading, ...parts.filter(Boolean)].join("\n")}\n`;
}

/** A notebook stores a text as one string or as a list of lines. */
function joined(text: unknown): string {
  return [text].flat().map(asString).join("").trimEnd();
}

function outputText({ text, traceback, ename, evalue, data }: Fields): string {
  if (ename) return asList(traceback).map(asString).join("\n") || `${asString(ename)}: ${asString(evalue)}`;
  const forms = asRecord(data);
  const shown = ["text/markdown", "text/plain"].find((type) => type in forms);
  const others = Object.keys(forms).filter((type) => !shown || !type.startsWith("text/"));
  return [joined(shown ? forms[shown] : text), ...others.map((type) => `[${type} left out]`)]
    .filter(Boolean)
    .join("\n");
}

function shortened(output: string): string {
  const text = printable(output);
  if (text.length <= OUTPUT_LENGTH) return text;
  const gap = `[… ${counted(text.length - OUTPUT_LENGTH, "character")} left out; search finds them in the file …]`;
  return [head(text, OUTPUT_LENGTH / 2), gap, tail(text, OUTPUT_LENGTH / 2)].join("\n");
}
