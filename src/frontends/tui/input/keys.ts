import {
  getKeybindings,
  type Keybinding,
  KeybindingsManager,
  type KeyId,
  setKeybindings,
  TUI_KEYBINDINGS,
} from "../pi-tui.ts";

const windows = process.platform === "win32";
const SEARCH_KEY = "ctrl+r";

/** The actions have pi's names, so that its `keybindings.json` works here. */
export const ACTIONS = {
  "app.interrupt": { defaultKeys: "escape", description: "Stop, and keep what was done" },
  "app.clear": { defaultKeys: "ctrl+c", description: "Clear the editor, or stop; twice to quit" },
  "app.exit": { defaultKeys: "ctrl+d", description: "Quit, when the editor is empty" },
  "app.suspend": { defaultKeys: windows ? [] : "ctrl+z", description: "Suspend" },
  "app.message.followUp": {
    defaultKeys: windows ? ["alt+enter", "ctrl+q"] : "alt+enter",
    description: "Queue a message for after this turn",
  },
  "app.message.dequeue": { defaultKeys: "alt+up", description: "Take waiting messages back" },
  "app.message.copy": { defaultKeys: "ctrl+x", description: "Copy the last answer" },
  "app.tools.background": { defaultKeys: "ctrl+b", description: "Move the running command to the background" },
  "app.tools.expand": { defaultKeys: "ctrl+o", description: "Open the transcript with nothing folded" },
  "app.thinking.toggle": { defaultKeys: "ctrl+t", description: "Show or hide thinking" },
  "app.thinking.cycle": { defaultKeys: "shift+tab", description: "Go to the next thinking level" },
  "app.plan.toggle": { defaultKeys: ["ctrl+p", "alt+p"], description: "Turn plan mode on or off" },
  "app.model.select": { defaultKeys: "ctrl+l", description: "Choose a model" },
  "app.editor.external": { defaultKeys: "ctrl+g", description: "Write the prompt in $VISUAL or $EDITOR" },
  "app.clipboard.pasteImage": {
    defaultKeys: windows ? "alt+v" : "ctrl+v",
    description: "Attach the image on the clipboard",
  },
  "app.history.search": { defaultKeys: SEARCH_KEY, description: "Search this folder's earlier prompts" },
  "app.session.new": { defaultKeys: [], description: "Start a new session" },
  "app.session.tree": { defaultKeys: [], description: "Open the tree" },
  "app.session.fork": { defaultKeys: [], description: "Fork the session" },
  "app.session.resume": { defaultKeys: [], description: "Choose a session" },
} satisfies Record<string, { defaultKeys: KeyId | KeyId[]; description: string }>;

export type Action = keyof typeof ACTIONS;

declare module "@earendil-works/pi-tui/dist/keybindings.js" {
  interface Keybindings extends Record<Action, true> {}
}

const DEFINITIONS = { ...TUI_KEYBINDINGS, ...ACTIONS };

const KEY =
  /^((ctrl|shift|alt|super)\+)*([!-~]|esc(ape)?|enter|return|tab|space|backspace|delete|insert|clear|home|end|page(up|down)|up|down|left|right|f([1-9]|1[0-2]))$/i;

export function isKey(text: string): text is KeyId {
  return KEY.test(text);
}

export function isBindable(name: string): boolean {
  return Object.hasOwn(DEFINITIONS, name);
}

export function bindKeys(own: Record<string, KeyId[]> = {}): void {
  // pi has no such action, so a file that was written for it may use this key for something else.
  const isTaken = Object.values(own).some((keys) => keys.some((key) => key.toLowerCase() === SEARCH_KEY));
  setKeybindings(new KeybindingsManager(DEFINITIONS, isTaken ? { "app.history.search": [], ...own } : own));
}

export function pressed(data: string, ...bindings: Keybinding[]): boolean {
  return bindings.some((binding) => getKeybindings().matches(data, binding));
}

export function actionOf(data: string): Action | undefined {
  return Object.keys(ACTIONS)
    .filter((name): name is Action => name in ACTIONS)
    .find((action) => pressed(data, action));
}

export function keysFor(binding: Keybinding): string[] {
  return getKeybindings()
    .getKeys(binding)
    .map((key) => key.replace("escape", "esc"));
}

/** `ctrl+o expands`, or nothing if the user has unbound it. */
export function hint(binding: Keybinding, effect: string): string {
  const [key] = keysFor(binding);
  return key ? `${key} ${effect}` : "";
}

export function dotted(...pieces: (string | false | undefined)[]): string {
  return pieces.filter(Boolean).join(" · ");
}
