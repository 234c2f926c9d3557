import { backgroundAnsi, foregroundAnsi, parseColor } from "../pi-tui.ts";

/** The last two are for terminals with 256 colours, where the nearest match would be too grey or too bright. */
type Shades = [dark: string, light: string, dark256?: number, light256?: number];

const TEAL: Shades = ["#5fc4b8", "#0b7a70"];
const GREEN: Shades = ["#87c38a", "#2a7d3b"];
const RED: Shades = ["#ee8580", "#c0362f"];
const AMBER: Shades = ["#e2b86b", "#93630a"];
const BLUE: Shades = ["#82b1f0", "#1f62c0"];
const MUTED: Shades = ["#a0a8b4", "#565e6b", 248, 240];
const GREY: Shades = ["#8c94a3", "#6f7784", 246, 243];
const DIM: Shades = ["#7c8592", "#6f7784", 244, 243];

/** The colours that pi has too use its names, so that its themes work here. */
const COLOURS = {
  text: ["", ""],
  accent: TEAL,
  success: GREEN,
  error: RED,
  warning: AMBER,
  muted: MUTED,
  dim: DIM,
  borderMuted: ["#454c58", "#c9ced6", 239, 251],
  thinkingText: GREY,
  userMessageBg: ["#2a2f39", "#eceef2", 236, 255],
  userMessageText: ["#e6e9ee", "#1f242c", 254, 234],
  bashMode: AMBER,
  toolOutput: MUTED,
  toolDiffAdded: GREEN,
  toolDiffRemoved: RED,
  toolDiffContext: GREY,
  toolDiffAddedBg: ["#1f3327", "#e2f4e5", 22, 194],
  toolDiffRemovedBg: ["#3b2428", "#fbe7e5", 52, 224],
  mdHeading: TEAL,
  mdLink: BLUE,
  mdLinkUrl: DIM,
  mdCode: ["#a9c1f5", "#3553a8"],
  mdQuote: MUTED,
  mdListBullet: DIM,
  syntaxComment: DIM,
  syntaxKeyword: ["#c39cf0", "#7d3fc0"],
  syntaxFunction: BLUE,
  syntaxString: ["#a8cc8c", "#2f7433"],
  syntaxNumber: ["#eba578", "#ab5212"],
  syntaxType: ["#e2c583", "#8a6008"],
  syntaxPunctuation: MUTED,
  layerTools: ["#b196ea", "#8257d0"],
  layerPrompt: ["#78a9f0", "#2f6fd0"],
  layerInstructions: ["#e2b86b", "#b07a12"],
  layerCheckpoint: ["#e88fb4", "#c2477f"],
  layerHistory: ["#5fc4b8", "#12907f"],
} satisfies Record<string, Shades>;

export type Colour = keyof typeof COLOURS;

export type Theme = {
  fg(colour: Colour, text: string): string;
  /** Tints a whole row. The tint is not made of spaces, so it neither wraps on a resize nor is copied. */
  band(colour: Colour, line: string): string;
};

export const NO_COLOURS: Theme = { fg: (_, text) => text, band: (_, line) => line };

export function isColour(name: string): name is Colour {
  return Object.hasOwn(COLOURS, name);
}

/** A built-in theme, with `own` colours over it. An empty colour is the terminal's own. */
export function createTheme(light: boolean, own: Partial<Record<Colour, string | number>> = {}): Theme {
  if (process.env.NO_COLOR) return NO_COLOURS;
  const mode =
    /^(truecolor|24bit)$/i.test(process.env.COLORTERM ?? "") || process.env.WT_SESSION ? "truecolor" : "256color";
  const codes = (toAnsi: typeof foregroundAnsi): ((colour: Colour) => string) => {
    const known: Partial<Record<Colour, string>> = {};
    return (colour) => {
      const shades: Shades = COLOURS[colour];
      const indexed = mode === "256color" ? shades[light ? 3 : 2] : undefined;
      const value = own[colour] ?? indexed ?? shades[light ? 1 : 0];
      known[colour] ??= value === "" ? "" : toAnsi(parseColor(value), mode);
      return known[colour];
    };
  };
  const [foreground, background] = [codes(foregroundAnsi), codes(backgroundAnsi)];
  return {
    fg: (colour, text) => (text && foreground(colour) ? `${foreground(colour)}${text}\x1b[39m` : text),
    band(colour: Colour, line: string): string {
      // The text gets a colour too, so that it can be read even if the theme does not suit the terminal.
      const [tint, ink] = [background(colour), foreground("userMessageText")];
      const inked = line.replaceAll("\x1b[39m", ink || "\x1b[39m").replaceAll("\x1b[0m", `\x1b[0m${tint}${ink}`);
      return `${tint}\x1b[K${ink}${inked}\x1b[0m`;
    },
  };
}

export const bold = (text: string): string => `\x1b[1m${text}\x1b[22m`;
export const italic = (text: string): string => `\x1b[3m${text}\x1b[23m`;
export const underline = (text: string): string => `\x1b[4m${text}\x1b[24m`;
export const strikethrough = (text: string): string => `\x1b[9m${text}\x1b[29m`;
