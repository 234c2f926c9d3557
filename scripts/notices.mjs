import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const textOf = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

/** For a package that names one of these licences and holds no copy of it. */
const TERMS = {
  MIT: /Permission is.*\S/s.exec(textOf("../LICENSE"))[0],
  "Apache-2.0": /Apache License.*END OF TERMS AND CONDITIONS/s.exec(
    textOf("../node_modules/google-auth-library/LICENSE"),
  )[0],
};

/** The licence of each package that any of `files` belongs to. Bundling copies their code, so these must go with it. */
export function notices(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = [...folders].sort().map((folder) => {
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), "utf8").trim());
    if (texts.length === 0 && !TERMS[license]) throw new Error(`${name} has no licence text to ship with the bundle`);
    const standard = `Copyright (c) ${author?.name ?? author ?? `the authors of ${name}`}\n\n${TERMS[license]}`;
    return [`${name} ${version} (${license})`, ...(texts.length > 0 ? texts : [standard])].join("\n\n");
  });
  sections.push(
    "PDF.js, inside unpdf (Apache-2.0)\n\nCopyright Mozilla Foundation. The text of that licence is given above.",
  );
  const opening = "The files in this folder hold code of the packages below. The notices for grammars/ are in it.";
  return `${[opening, ...sections].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
