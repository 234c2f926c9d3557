import * as z from "zod/mini";
import type { Runtime } from "../../app/session/runtime.ts";
import { type JsonFile, readKeyBindings, readTheme, themeFiles } from "../../app/settings/appearance.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import { type Colour, createTheme, isColour } from "./draw/theme.ts";
import { bindKeys, isBindable, isKey } from "./input/keys.ts";
import type { Layout } from "./layout.ts";
import { type KeyId, parseColor } from "./pi-tui.ts";

type Places = Runtime["places"];

/** With no `light`, it follows the terminal. */
type Palette = { light?: boolean; own?: Partial<Record<Colour, string | number>> };

const BUILT_IN = new Map<string, Palette>([
  ["auto", {}],
  ["dark", { light: false }],
  ["light", { light: true }],
]);

const colourValues = z.record(z.string(), z.union([z.string(), z.number()]));
const themeSchema = z.object({
  appearance: z.optional(z.enum(["dark", "light"])),
  vars: z.optional(colourValues),
  colors: colourValues,
});

export function themeNames(places: Places): string[] {
  return [...new Set([...BUILT_IN.keys(), ...themeFiles(places).keys()])];
}

/** The theme and the key bindings in use. Each changes only when its file can be read whole. */
export class Appearance {
  themeName = "auto";
  readonly #layout: Layout;
  #setting = "auto";
  #inUse = { theme: "[{},{}]", keys: "{}" };

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** A theme chosen with `/theme` stays until the setting itself changes. */
  async load(runtime: Pick<Runtime, "places" | "resources">): Promise<{ changed: string[]; problems: string[] }> {
    const { places, resources } = runtime;
    const before = { ...this.#inUse };
    const { theme: setting = "auto" } = resources.settings;
    const name = setting === this.#setting ? this.themeName : setting;
    const problems: string[] = [];
    await this.useTheme(places, name).then(
      () => {
        this.#setting = setting;
      },
      (error) => problems.push(`${messageOf(error)}. The theme stays as it was.`),
    );
    try {
      const keys = await bindingsIn(await readKeyBindings(places));
      bindKeys(keys);
      this.#inUse.keys = JSON.stringify(keys);
    } catch (error) {
      problems.push(`${messageOf(error)}. The key bindings stay as they were.`);
    }
    const changed = [
      ...(before.theme === this.#inUse.theme ? [] : [`theme ${this.themeName}`]),
      ...(before.keys === this.#inUse.keys ? [] : ["key bindings"]),
    ];
    return { changed, problems };
  }

  /** `day/night` names one theme for a light terminal and one for a dark. */
  async useTheme(places: Places, name: string): Promise<void> {
    const [day = {}, night = day] = await Promise.all(
      name.split("/", 2).map((one) => paletteNamed(places, one.trim())),
    );
    this.#layout.useTheme((light) => {
      const palette = light ? day : night;
      return createTheme(palette.light ?? light, palette.own);
    });
    this.themeName = name;
    this.#inUse.theme = JSON.stringify([day, night]);
  }
}

async function paletteNamed(places: Places, name: string): Promise<Palette> {
  const file = await readTheme(places, name);
  if (!file) {
    const builtIn = BUILT_IN.get(name.toLowerCase().replace(/^system$/, "auto"));
    if (builtIn) return builtIn;
    throw new UsageError(`There is no theme ${name}.${suggestion(name, themeNames(places)) || " /theme lists them"}`);
  }
  const parsed = parse(themeSchema, file.value);
  if ("problems" in parsed) {
    const [{ path = [], message = "" } = {}] = parsed.problems;
    throw new UsageError(`${await file.locate(path)}: ${message}`);
  }
  const { appearance, vars = {}, colors } = parsed.value;
  const variables = new Map(Object.entries(vars));
  const own: Palette["own"] = {};
  for (const [colour, written] of Object.entries(colors)) {
    if (!isColour(colour)) continue;
    let value = written;
    for (let hops = 0; hops < variables.size; hops++) value = variables.get(String(value)) ?? value;
    try {
      if (value !== "") parseColor(value);
    } catch {
      const place = await file.locate(["colors", colour]);
      throw new UsageError(`${place}: "${value}" is no colour. Write #rrggbb, a number up to 255, or a name from vars`);
    }
    own[colour] = value;
  }
  return { light: appearance && appearance === "light", own };
}

/** pi's files also bind actions that weft lacks, which are skipped. An action that neither has is an error. */
async function bindingsIn(file: JsonFile | undefined): Promise<Record<string, KeyId[]>> {
  if (!file) return {};
  if (!isRecord(file.value))
    throw new UsageError(`${await file.locate([])}: it must be an object of actions and their keys`);
  const bindings: Record<string, KeyId[]> = {};
  for (const [action, written] of Object.entries(file.value)) {
    if (!isBindable(action)) {
      if (/^(\$schema$|app\.|tui\.)/.test(action)) continue;
      throw new UsageError(`${await file.locate([action])}: there is no action ${action}. /hotkeys lists them`);
    }
    const keys = [written].flat().map((key) => String(key).replaceAll(" ", ""));
    const wrong = keys.find((key) => !isKey(key));
    if (wrong !== undefined)
      throw new UsageError(`${await file.locate([action])}: "${wrong}" is no key. Write it like ctrl+o or alt+enter`);
    bindings[action] = keys.filter(isKey);
  }
  return bindings;
}
