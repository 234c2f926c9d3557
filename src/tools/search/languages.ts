import { extname } from "node:path";

/** The tree-sitter node types that an outline is made from. */
export type Language = {
  grammar: string;
  /** Declarations whose members belong in an outline. */
  types: string[];
  /** Functions, named or not. What they hold is local. */
  functions: string[];
  /** Variables and fields, which count only outside functions. */
  values: string[];
};

const words = (list: string): string[] => list.split(/\s+/);

const SCRIPT = {
  types: words(`class_declaration abstract_class_declaration interface_declaration type_alias_declaration
    enum_declaration internal_module module`),
  functions: words(`function_declaration generator_function_declaration function_signature method_definition
    method_signature abstract_method_signature arrow_function function_expression generator_function`),
  values: words("variable_declarator public_field_definition field_definition assignment_expression"),
};

// scripts/build.mjs ships the grammars that are named here.
const LANGUAGES: [extensions: string, Language][] = [
  [".ts .mts .cts", { grammar: "typescript", ...SCRIPT }],
  [".tsx", { grammar: "tsx", ...SCRIPT }],
  [".js .jsx .mjs .cjs", { grammar: "javascript", ...SCRIPT }],
  [
    ".py .pyi",
    { grammar: "python", types: ["class_definition"], functions: ["function_definition"], values: ["assignment"] },
  ],
  [
    ".go",
    {
      grammar: "go",
      types: words("type_spec type_alias"),
      functions: words("function_declaration method_declaration method_elem func_literal"),
      values: words("const_spec var_spec"),
    },
  ],
  [
    ".rs",
    {
      grammar: "rust",
      types: words("struct_item enum_item union_item trait_item impl_item mod_item type_item macro_definition"),
      functions: words("function_item function_signature_item"),
      values: words("const_item static_item enum_variant"),
    },
  ],
  [
    ".java",
    {
      grammar: "java",
      types: words(`class_declaration interface_declaration enum_declaration record_declaration
        annotation_type_declaration`),
      functions: words("method_declaration constructor_declaration lambda_expression"),
      values: words("field_declaration constant_declaration enum_constant"),
    },
  ],
];

const BY_EXTENSION = new Map(
  LANGUAGES.flatMap(([list, language]) => words(list).map((each) => [each, language] as const)),
);

export const LANGUAGE_NAMES = "TypeScript, JavaScript, Python, Go, Rust or Java";

export function languageOf(path: string): Language | undefined {
  return BY_EXTENSION.get(extname(path).toLowerCase());
}
