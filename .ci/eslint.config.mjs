import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["adapters/src/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["adapters/src/plugin/**", "tests/**", ".ci/**"], languageOptions: { globals: globals.node } },
  // These also hold functions that run in the page.
  { files: ["tests/browser/**"], languageOptions: { globals: globals.browser } },
];
