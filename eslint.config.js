import js from "@eslint/js";
import globals from "globals";

export default [
    {
        files: ["eraselora/ui/static/*.js"],
        languageOptions: { globals: globals.browser },
        rules: { ...js.configs.recommended.rules, eqeqeq: "error", "prefer-const": "error" },
    },
];
