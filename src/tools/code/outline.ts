import { counted } from "../../text/strings.ts";
import { countLines, firstLines, type OutputLimit } from "../limits.ts";
import { type Declaration, declarationsOf } from "./declarations.ts";

/** `12-40 def total(self)`. */
export function outlineLine({ line, endLine, signature, overloads }: Declaration): string {
  const more = overloads ? ` (+${counted(overloads, "overload")})` : "";
  return `${endLine > line ? `${line}-${endLine}` : line} ${signature}${more}`;
}

/** One declaration a line. If they do not all fit, they lose their signatures, and then the members are dropped. */
export function outlineText(declarations: Declaration[], room: OutputLimit): string {
  const visible = declarations.filter(({ local }) => !local);
  const listed = (list: Declaration[]): string =>
    list.map((each) => `${" ".repeat(each.depth)}${outlineLine(each)}\n`).join("");
  const bare = visible.map((each) => ({ ...each, signature: each.name, overloads: 0 }));
  const top = bare.filter(({ depth }) => depth === 0);
  const fitting = [listed(visible), listed(bare)].find((text) => firstLines(text, room) === text);
  const shown = fitting ?? firstLines(listed(top.length < 10 ? bare : top), room);
  const omitted = visible.length - countLines(shown);
  return omitted ? `${shown.trimEnd()}\n[${counted(omitted, "more declaration")} not listed]` : shown.trimEnd();
}

/** The outline of the declarations that end at or after `line`. Empty if there are none. */
export async function outlineFrom(line: number, path: string, text: string, room: OutputLimit): Promise<string> {
  const declarations = (await declarationsOf(path, text)) ?? [];
  const later = declarations.filter(({ endLine }) => endLine >= line);
  return outlineText(later, room);
}

/** The outline of what is declared inside `owner`. Empty if nothing is. */
export function membersOutline(owner: Declaration, declarations: Declaration[], room: OutputLimit): string {
  const inside = ({ line, depth }: Declaration): boolean =>
    depth > owner.depth && line >= owner.line && line <= owner.endLine;
  return outlineText(declarations.filter(inside), room);
}
