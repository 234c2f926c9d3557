import { backgroundAnsi, foregroundAnsi, parseColor } from "../pi-tui.ts";

/** Each colour, for a dark terminal and for a light one. Those that pi has too go by its names. */
const COLOURS = {
  text: ["", ""],
  accent: ["#5fc4b8", "#0b7a70"],
  success: ["#87c38a", "#2a7d3b"],
  error: ["#ee8580", "#c0362f"],
  warning: ["#e2b86b", "#93630a"],
  muted: ["#a0a8b4", "#565e6b"],
  dim: ["#7c8592", "#6f7784"],
  borderMuted: ["#454c58", "#c9ced6"],
  thinkingText: ["#8c94a3", "#6f7784"],
  userMessageBg: ["#2a2f39", "#eceef2"],
  userMessageText: ["#e6e9ee", "#1f242c"],
  bashMode: ["#e2b86b", "#93630a"],
  toolOutput: ["#a0a8b4", "#565e6b"],
  toolDiffAdded: ["#87c38a", "#2a7d3b"],
  toolDiffRemoved: ["#ee8580", "#c0362f"],
  toolDiffContext: ["#8c94a3", "#6f7784"],
  toolDiffAddedBg: ["#1f3327", "#e2f4e5"],
  toolDiffRemovedBg: ["#3b2428", "#fbe7e5"],
  mdHeading: ["#5fc4b8", "#0b7a70"],
  mdLink: ["#82b1f0", "#1f62c0"],
  mdLinkUrl: ["#7c8592", "#6f7784"],
  mdCode: ["#a9c1f5", "#3553a8"],
  mdQuote: ["#a0a8b4", "#565e6b"],
  mdListBullet: ["#7c8592", "#6f7784"],
  syntaxComment: ["#7c8592", "#6f7784"],
  syntaxKeyword: ["#c39cf0", "#7d3fc0"],
  syntaxFunction: ["#82b1f0", "#1f62c0"],
  syntaxString: ["#a8cc8c", "#2f7433"],
  syntaxNumber: ["#eba578", "#ab5212"],
  syntaxType: ["#e2c583", "#8a6008"],
  syntaxPunctuation: ["#a0a8b4", "#565e6b"],
  layerTools: ["#b196ea", "#8257d0"],
  layerPrompt: ["#78a9f0", "#2f6fd0"],
  layerInstructions: ["#e2b86b", "#b07a12"],
  layerCheckpoint: ["#e88fb4", "#c2477f"],
  layerHistory: ["#5fc4b8", "#12907f"],
} as const;

/** For terminals with 256 colours, where the nearest to a faint tint is a grey, or a loud colour. */
const COARSE: Partial<Record<Colour, [number, number]>> = {
  muted: [248, 240],
  dim: [244, 243],
  borderMuted: [239, 251],
  thinkingText: [246, 243],
  userMessageBg: [236, 255],
  userMessageText: [254, 234],
  toolOutput: [248, 240],
  toolDiffContext: [246, 243],
  toolDiffAddedBg: [22, 194],
  toolDiffRemovedBg: [52, 224],
  mdLinkUrl: [244, 243],
  mdQuote: [248, 240],
  mdListBullet: [244, 243],
  syntaxComment: [244, 243],
  syntaxPunctuation: [248, 240],
};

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
      const pair = (mode === "256color" && COARSE[colour]) || COLOURS[colour];
      const value = own[colour] ?? pair[light ? 1 : 0];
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
