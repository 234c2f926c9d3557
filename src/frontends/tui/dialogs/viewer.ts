import type { Block, DrawOptions } from "../draw/blocks.ts";
import type { Theme } from "../draw/theme.ts";
import { dotted, hint, pressed } from "../input/keys.ts";
import { decodePrintableKey, matchesKey, wrapTextWithAnsi } from "../pi-tui.ts";
import type { Size } from "../screen.ts";
import type { Transcript } from "../transcript.ts";
import type { Ask } from "./dialogs.ts";

/** The transcript with nothing folded. It is laid out from its end, and only as far back as it is scrolled. */
export function viewer(transcript: Transcript): Ask<never> {
  return (done) => {
    let laidOut = new WeakMap<Block, string[]>();
    let size: Size = { width: 0, height: 0 };
    let rowsBack = 0;
    // Frozen while the user is scrolled back, so that new output does not move the view.
    let end = { blocks: 0, live: [""] };

    function linesOf(block: Block, look: DrawOptions): string[] {
      const lines = laidOut.get(block) ?? [
        ...(block.joins === "continues" ? [] : [""]),
        ...block.lines(look).flatMap((line) => wrapTextWithAnsi(line, look.width)),
      ];
      laidOut.set(block, lines);
      return lines;
    }

    return {
      key(data: string): void {
        const typed = decodePrintableKey(data) ?? data;
        const page = size.height - 2;
        if (pressed(data, "tui.select.cancel", "app.tools.expand") || typed === "q") done();
        else if (pressed(data, "tui.select.up") || typed === "k") rowsBack++;
        else if (pressed(data, "tui.select.down") || typed === "j") rowsBack--;
        else if (pressed(data, "tui.select.pageUp") || typed === "b") rowsBack += page;
        else if (pressed(data, "tui.select.pageDown") || typed === " ") rowsBack -= page;
        else if (matchesKey(data, "home") || typed === "g") rowsBack = Number.MAX_SAFE_INTEGER;
        else if (matchesKey(data, "end") || typed === "G") rowsBack = 0;
        rowsBack = Math.max(0, rowsBack);
      },
      lines(now: Size, theme: Theme): string[] {
        if (now.width !== size.width) laidOut = new WeakMap();
        size = now;
        const look = { theme, width: size.width, expanded: true };
        const room = size.height - 1;
        if (rowsBack === 0 || end.blocks === 0)
          end = { blocks: transcript.blocks.length, live: transcript.liveLines(look) };
        const backwards = [end.live];
        let count = end.live.length;
        for (let index = end.blocks - 1; index >= 0 && count < rowsBack + room; index--) {
          const block = transcript.blocks[index];
          const lines = block ? linesOf(block, look) : [];
          backwards.push(lines);
          count += lines.length;
        }
        rowsBack = Math.min(rowsBack, Math.max(0, count - room));
        const all = backwards.reverse().flat();
        const shown = all.slice(Math.max(0, count - rowsBack - room), count - rowsBack);
        const below = rowsBack > 0 && `${rowsBack} below`;
        const help = dotted(hint("tui.select.cancel", "returns"), "↑ ↓ pgup pgdn scroll", below);
        const blank = Array.from({ length: room - shown.length }, () => "");
        return [...shown, ...blank, theme.band("userMessageBg", `  ${theme.fg("muted", help)}`)];
      },
    };
  };
}
