import js from '@eslint/js';
import typescript from 'typescript-eslint';

const layer = (name) => `^(\\.\\./)+(src/)?${name}/`;
const refuse = (names, extra = {}) =>
  names.map((name) => ({
    regex: layer(name),
    message: 'Imports point one way: see docs/architecture.md.',
    ...extra,
  }));

// Every workflow run evaluates the modules that it imports, so schemas (and zod) stay out of them.
const deterministic = [
  { regex: '^node:', message: 'This layer runs inside workflows, which have no Node APIs.' },
  {
    regex: '^zod$|[./]schema\\.ts$',
    allowTypeImports: true,
    message: 'Import only types from schemas here.',
  },
];

const imports = (files, patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});
const outer = ['workflows', 'worker', 'sandbox', 'cli'];

const MODULES = ['authstack', 'nats', 'provider', 'trust', 'zitadel'];
// Reached as ../other/ from a module's folder, or by the whole path.
const activitiesOf = (names) => ({
  regex: `^(\\.\\./)+(activities/)?(${names.join('|')})/`,
  message: "No module imports another's activities. Share through activities/core or src.",
});
const others = (module) => activitiesOf(MODULES.filter((name) => name !== module));
const inActivities = refuse([...outer, 'watch']);
const inWorkflows = [
  ...refuse(['worker', 'sandbox', 'cli', 'clients', 'watch']),
  ...refuse(['activities'], { allowTypeImports: true }),
  ...deterministic,
];

export default typescript.config(
  { ignores: ['dist'] },
  js.configs.recommended,
  ...typescript.configs.strict,
  {
    languageOptions: { globals: { process: 'readonly', console: 'readonly' } },
    rules: {
      'max-depth': ['error', 3],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['{activities,cli,sandbox,src,worker,workflows}/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
    },
  },
  {
    files: ['test/**'],
    rules: { '@typescript-eslint/no-explicit-any': 'off', '@typescript-eslint/no-non-null-assertion': 'off' },
  },
  imports(['src/api/**'], refuse([...outer, 'activities', 'clients', 'watch', 'plan'])),
  imports(['src/plan/**'], [...refuse([...outer, 'activities', 'clients', 'watch']), ...deterministic]),
  imports(['src/clients/**'], refuse([...outer, 'activities', 'watch', 'plan'])),
  imports(['src/watch/**'], refuse([...outer, 'activities', 'plan'])),
  imports(['workflows/*'], inWorkflows),
  ...['core', ...MODULES].flatMap((module) => [
    imports([`activities/${module}/**`], [...inActivities, others(module)]),
    imports([`workflows/${module}/**`], [...inWorkflows, others(module)]),
  ]),
  imports(['worker/**'], refuse(['sandbox', 'cli'])),
  { ...imports(['cli/**'], refuse(['sandbox'])), ignores: ['cli/sandbox.ts', 'cli/demo.ts'] },
);
