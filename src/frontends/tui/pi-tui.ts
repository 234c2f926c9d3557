// The library's index also loads its Markdown parser and image support, which typing does not need.

export { backgroundAnsi, foregroundAnsi, parseColor } from "@earendil-works/pi-tui/dist/colors.js";
export { Editor } from "@earendil-works/pi-tui/dist/components/editor.js";
export { Input } from "@earendil-works/pi-tui/dist/components/input.js";
export { fuzzyFilter } from "@earendil-works/pi-tui/dist/fuzzy.js";
export {
  getKeybindings,
  type Keybinding,
  KeybindingsManager,
  setKeybindings,
  TUI_KEYBINDINGS,
} from "@earendil-works/pi-tui/dist/keybindings.js";
export { decodePrintableKey, isKeyRelease, type KeyId, matchesKey } from "@earendil-works/pi-tui/dist/keys.js";
export { ProcessTerminal } from "@earendil-works/pi-tui/dist/terminal.js";
export { parseOscColorResponse } from "@earendil-works/pi-tui/dist/terminal-colors.js";
export { CURSOR_MARKER, FAKE_CURSOR_END, FAKE_CURSOR_START } from "@earendil-works/pi-tui/dist/tui.js";
export { TuiMainScreen } from "@earendil-works/pi-tui/dist/tui-main-screen.js";
export { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui/dist/utils.js";
