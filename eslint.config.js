import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".tools/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      // Region names are users' text, so nothing is ever parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["caliper-cli/viewer/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/browser/**", "scripts/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
