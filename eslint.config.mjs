// From this folder: npx --yes eslint@9 --max-warnings 0 crates/tradelane-{monitor,web}/src
// It imports nothing, so that it needs no package.json.

const browserGlobals = [
  "AbortController", "AbortSignal", "Blob", "HTMLElement", "Response", "TransformStream", "URL", "URLSearchParams", "WebAssembly",
  "WebSocket", "WebTransport", "Worker", "WritableStream", "addEventListener", "cancelAnimationFrame", "clearTimeout", "console",
  "crypto", "devicePixelRatio", "document", "fetch", "getComputedStyle", "history", "localStorage", "location", "performance",
  "requestAnimationFrame", "setTimeout", "window",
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
  files: ["crates/*/src/**/*.js"],
  languageOptions: { globals: Object.fromEntries(browserGlobals.map(name => [name, "readonly"])) },
  rules: {
    ...Object.fromEntries(rules.map(rule => [rule, "error"])),
    "no-restricted-properties": ["error", ...markupSinks.map(property => ({ property, message: "Set the text." }))],
  },
}];
