import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      "eqeqeq": "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-shadow": "error",
      "prefer-const": "error",
      "no-restricted-syntax": ["error", ...markup.map((name) => ({
        selector: `Identifier[name="${name}"]`,
        message: "Recorded text is hostile: add it as text nodes.",
      }))],
    },
  },
];
