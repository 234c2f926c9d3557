import { join } from "node:path";
import { asRecord, asString, fromJson } from "../../parse/fields.ts";
import { textOrEmpty } from "../paths.ts";

/** What one manifest says. `stack` starts with the language. */
export type Manifest = { name?: string; description?: string; stack: string[]; scripts?: string[]; problem?: string };

/** `beside` holds the names of the files in the manifest's folder. */
type Reader = (text: string, beside: ReadonlySet<string>) => Manifest | Promise<Manifest>;

const MANIFEST_LIMIT = 256 * 1024;

/** The libraries that say most about how a project is written and tested. */
const NOTABLE = {
  node: "typescript next nuxt react vue svelte @angular/core astro electron express fastify @nestjs/core hono prisma tailwindcss vite vitest jest mocha @playwright/test eslint @biomejs/biome",
  python: "django flask fastapi sqlalchemy pydantic numpy pandas torch tensorflow pytest ruff mypy",
  go: "gin echo fiber chi cobra grpc gorm testify",
  rust: "tokio axum actix-web rocket bevy tauri serde clap sqlx diesel",
  java: "spring-boot quarkus micronaut android kotlin hibernate mybatis lombok junit",
};

const PACKAGE_MANAGERS = {
  node: {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
  },
  python: { "uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", Pipfile: "pipenv" },
};

/** For each kind of project, its manifests. Those that exist are read as one text. */
const KINDS: { files: string[]; read: Reader }[] = [
  { files: ["package.json"], read: readNode },
  { files: ["pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "setup.cfg"], read: readPython },
  { files: ["go.mod", "go.work"], read: readGo },
  { files: ["Cargo.toml"], read: readRust },
  { files: ["pom.xml"], read: readMaven },
  { files: ["settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle"], read: readGradle },
];

/** Reads every kind of manifest in a folder. A broken one still gives the language. */
export function readManifests(folder: string, names: ReadonlySet<string>): Promise<Manifest[]> {
  return Promise.all(
    KINDS.flatMap(({ files, read }) => {
      const texts = files
        .filter((name) => names.has(name))
        .map((name) => textOrEmpty(join(folder, name), MANIFEST_LIMIT));
      return texts.length > 0 ? [read(texts.join("\n[]\n"), names)] : [];
    }),
  );
}

export const MANIFEST_NAMES = [
  ...KINDS.flatMap(({ files }) => files),
  ...Object.values(PACKAGE_MANAGERS).flatMap((managers) => Object.keys(managers)),
];

async function readNode(text: string, beside: ReadonlySet<string>): Promise<Manifest> {
  let value = fromJson(text);
  const problem = value === undefined ? "package.json is not valid JSON" : undefined;
  // jsonc-parser recovers what it can from broken JSON, but it recurses, so deep nesting would overflow the stack.
  if (problem && text.split(/[[{]/).length < 1000) value = (await import("jsonc-parser")).parse(text);
  const json = asRecord(value);
  const dependencies = { ...asRecord(json.dependencies), ...asRecord(json.devDependencies) };
  const declared = json.packageManager;
  const manager = typeof declared === "string" ? declared.split("@", 1) : managerOf(PACKAGE_MANAGERS.node, beside);
  return {
    name: asString(json.name),
    description: asString(json.description),
    stack: ["Node", ...manager, ...NOTABLE.node.split(" ").filter((name) => name in dependencies)],
    scripts: Object.keys(asRecord(json.scripts)),
    problem,
  };
}

function readPython(text: string, beside: ReadonlySet<string>): Manifest {
  const table = tomlTable(text, "project") ?? tomlTable(text, "tool.poetry") ?? /\bsetup\(.*/s.exec(text)?.[0] ?? "";
  return {
    name: assigned(table, "name"),
    description: assigned(table, "description"),
    stack: ["Python", ...managerOf(PACKAGE_MANAGERS.python, beside), ...mentioned(NOTABLE.python, text)],
  };
}

function readGo(text: string): Manifest {
  const version = /^go ([\d.]+)/m.exec(text)?.[1];
  const direct = text.split("\n").filter((line) => !line.endsWith("// indirect") && !line.startsWith("module"));
  return {
    name: /^module[ \t]+"?([^\s"]+)/m.exec(text)?.[1],
    stack: [version ? `Go ${version}` : "Go", ...mentioned(NOTABLE.go, direct.join("\n"))],
  };
}

function readRust(text: string): Manifest {
  const table = tomlTable(text, "package") ?? tomlTable(text, "workspace.package") ?? "";
  const tool = tomlTable(text, "workspace") === undefined ? "cargo" : "cargo workspace";
  return {
    name: assigned(table, "name"),
    description: assigned(table, "description"),
    stack: ["Rust", tool, ...mentioned(NOTABLE.rust, text)],
  };
}

function readMaven(text: string): Manifest {
  // The project's own elements are those outside its parent, and before its lists of other things.
  const [start = ""] = text.split(/<(?:dependenc|build|licenses|developers|profiles|organization)/, 1);
  const own = start.split(/<\/?parent>/).filter((_, index) => index !== 1);
  const element = (name: string): string | undefined => new RegExp(`<${name}>([^<]*)<`).exec(own.join(""))?.[1];
  return {
    name: element("artifactId"),
    description: element("description"),
    stack: ["Java", "Maven", ...mentioned(NOTABLE.java, text)],
  };
}

function readGradle(text: string): Manifest {
  return {
    name: assigned(text, "rootProject\\.name"),
    description: assigned(text, "description"),
    stack: ["Java", "Gradle", ...mentioned(NOTABLE.java, text.replaceAll("springframework.boot", "spring-boot"))],
  };
}

/** Only a name and a description are needed, and the file may be broken, so no TOML parser is loaded. */
function tomlTable(text: string, name: string): string | undefined {
  return text.split(/^\[/m).find((table) => table.startsWith(`${name}]`));
}

function assigned(text: string, key: string): string | undefined {
  return new RegExp(`(?<![\\w.-])${key}\\s*=\\s*("""|["'])((?:\\\\.|[^\\\\]){0,1000}?)\\1`, "s").exec(text)?.[2];
}

function mentioned(names: string, text: string): string[] {
  return names.split(" ").filter((name) => new RegExp(`\\b${name}\\b`, "i").test(text));
}

function managerOf(managers: Record<string, string>, beside: ReadonlySet<string>): string[] {
  return Object.entries(managers)
    .flatMap(([file, manager]) => (beside.has(file) ? [manager] : []))
    .slice(0, 1);
}
