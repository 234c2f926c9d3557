// The JSON Schema of settings.json, for editors. Its shape is that of the schema which checks the file, and its
// descriptions are the table in docs/settings.md.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const SOURCE = `
  import { toJSONSchema } from "zod/mini";
  import { settingsSchema } from "./src/app/settings/schema.ts";
  export default toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });`;

export async function settingsJsonSchema() {
  const { outputFiles } = await build({
    stdin: { contents: SOURCE, resolveDir: process.cwd() },
    bundle: true,
    platform: "node",
    format: "esm",
    write: false,
  });
  const { default: schema } = await import(
    `data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`
  );
  for (const [path, description] of descriptions()) {
    const property = path.split(".").reduce((parent, key) => parent?.properties?.[key], schema);
    if (property) property.description = description;
  }
  return { title: "weft settings", ...schema };
}

/** A row names keys, a default and a meaning. In "`retry.enabled`, `.maxRetries`", the second key is `retry`'s too. */
function* descriptions() {
  const rows = readFileSync("docs/settings.md", "utf8").matchAll(/^\| (`.*?) \|(.*?)\| (.*) \|$/gm);
  for (const [, names, usual, meaning] of rows) {
    const keys = [...names.matchAll(/`(.*?)`/g)].map(([, key]) => key);
    const parent = keys[0].split(".")[0];
    const text = `${meaning}.${usual.trim() && ` Default: ${usual.trim()}.`}`.replace(/\[(.*?)\]\(.*?\)/g, "$1");
    for (const key of keys) yield [key.startsWith(".") ? parent + key : key, text];
  }
}
