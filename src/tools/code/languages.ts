import { extname } from "node:path";

/** The tree-sitter node types that an outline is made from. */
export type Language = {
  grammar: string;
  /** Declarations whose members belong in an outline. */
  types: string[];
  /** Functions, named or not. Declarations inside them are local. */
  functions: string[];
  /** Variables and fields, which count only outside functions. */
  values: string[];
  /** Blocks that are marked by indentation. Their grammar accepts indentation that the language does not. */
  indented?: string[];
};

const words = (list: string): string[] => list.split(/\s+/);

const SCRIPT = {
  types: words(`class_declaration abstract_class_declaration interface_declaration type_alias_declaration
    enum_declaration internal_module module`),
  functions: words(`function_declaration generator_function_declaration function_signature method_definition
    method_signature abstract_method_signature arrow_function function_expression generator_function`),
  values: words("variable_declarator public_field_definition field_definition assignment_expression pair"),
};

const PYTHON = {
  types: ["class_definition"],
  functions: ["function_definition"],
  values: ["assignment"],
  indented: ["module", "block"],
};

const GO = {
  types: words("type_spec type_alias"),
  functions: words("function_declaration method_declaration method_elem func_literal"),
  values: words("const_spec var_spec"),
};

const RUST = {
  types: words("struct_item enum_item union_item trait_item impl_item mod_item type_item macro_definition"),
  functions: words("function_item function_signature_item"),
  values: words("const_item static_item enum_variant"),
};

const JAVA = {
  types: words(
    "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
  ),
  functions: words("method_declaration constructor_declaration lambda_expression"),
  values: words("field_declaration constant_declaration enum_constant"),
};

// scripts/build.mjs ships the grammars that are named here.
const LANGUAGES: [extension: RegExp, Language][] = [
  [/^\.[mc]?ts$/i, { grammar: "typescript", ...SCRIPT }],
  [/^\.tsx$/i, { grammar: "tsx", ...SCRIPT }],
  [/^\.([mc]?js|jsx)$/i, { grammar: "javascript", ...SCRIPT }],
  [/^\.pyi?$/i, { grammar: "python", ...PYTHON }],
  [/^\.go$/i, { grammar: "go", ...GO }],
  [/^\.rs$/i, { grammar: "rust", ...RUST }],
  [/^\.java$/i, { grammar: "java", ...JAVA }],
];

export const LANGUAGE_NAMES = "TypeScript, JavaScript, Python, Go, Rust or Java";

export function languageOf(path: string): Language | undefined {
  const extension = extname(path);
  return LANGUAGES.find(([pattern]) => pattern.test(extension))?.[1];
}
