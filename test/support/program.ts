import { buildSync } from "esbuild";

/** Bundles a program that imports from `./src/`, so that a test can run it in a process of its own. */
export function writeProgram(outfile: string, contents: string) {
  buildSync({ stdin: { contents, resolveDir: process.cwd() }, bundle: true, platform: "node", format: "esm", outfile });
}
