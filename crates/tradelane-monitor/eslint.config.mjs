// From this folder: npx --yes eslint@9 --max-warnings 0 src/page
// It imports nothing, so that it needs no package.json.

const browserGlobals = [
  "AbortSignal", "HTMLElement", "URLSearchParams", "addEventListener", "clearTimeout", "devicePixelRatio", "document",
  "fetch", "getComputedStyle", "history", "location", "setTimeout",
];
const rules = [
  "array-callback-return", "eqeqeq", "no-cond-assign", "no-const-assign", "no-constant-binary-expression",
  "no-constant-condition", "no-dupe-class-members", "no-dupe-else-if", "no-dupe-keys", "no-duplicate-case", "no-empty",
  "no-eval", "no-fallthrough", "no-global-assign", "no-implied-eval", "no-import-assign", "no-redeclare",
  "no-self-assign", "no-self-compare", "no-shadow", "no-undef", "no-unreachable", "no-unsafe-negation",
  "no-unsafe-optional-chaining", "no-unused-expressions", "no-unused-vars", "no-useless-assignment", "no-var",
  "prefer-const", "use-isnan", "valid-typeof",
];
const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [{
  files: ["src/page/*.js"],
  languageOptions: { globals: Object.fromEntries(browserGlobals.map(name => [name, "readonly"])) },
  rules: {
    ...Object.fromEntries(rules.map(rule => [rule, "error"])),
    "no-restricted-properties": ["error", ...markupSinks.map(property => ({ property, message: "Use setText." }))],
  },
}];
