// The stack platform/identity, installed and with nothing to do.
import type { Plan } from '../../../src/api/plan.ts';
import { claimsOf } from '../../../src/plan/authstack/claims.ts';
import {
  credentialsDigest,
  databaseRecordOf,
  recordSecret,
} from '../../../src/plan/authstack/database-record.ts';
import { helmValues, merge } from '../../../src/plan/authstack/values.ts';
import { chartObjects, observed, secret, stackWith, type World } from './support.ts';

export const stack = stackWith();
const bootstrap = {
  metadata: {
    labels: { 'app.kubernetes.io/managed-by': 'Zitadel', 'app.kubernetes.io/instance': stack.release },
  },
};
export const deployed = {
  number: 1,
  status: 'deployed',
  startedAt: '2030-01-01T00:00:00Z',
  labels: stack.marks,
  chart: { name: 'zitadel', version: '9.34.1', appVersion: 'v4.34.0' },
  values: helmValues(stack),
  manifest: JSON.stringify(chartObjects(helmValues(stack))),
  hooks: [],
};
export const failed = { ...deployed, number: 2, status: 'failed' };
export const inputs: World = {
  'Namespace kube-system': {},
  'Namespace zitadel': {},
  'Secret zitadel/key': secret({ masterkey: 'k'.repeat(32) }),
  'Secret zitadel/db': secret({ dsn: 'postgres://z@a/z' }),
  'Secret zitadel/other': secret({ dsn: 'postgres://z@b/z' }),
};
const running: World = {
  ...inputs,
  'Secret zitadel/iam-admin-pat': { ...secret({ pat: 'p' }), ...bootstrap },
};
const atFirst = observed({}, running, [deployed]);
const record = { ...databaseRecordOf(atFirst)!, passwordChecked: credentialsDigest(atFirst) };
running['Secret zitadel/identity-zitadel-authloom'] = recordSecret(stack, record);

export function installed(changes: any = {}, world: World = {}, revisions: object[] = [deployed]) {
  const site = { cluster: 'u', namespace: 'zitadel', claims: claimsOf(stackWith(changes.spec), 'u') };
  const status = { installed: true, ownedRelease: 'zitadel/identity-zitadel', site };
  return observed(merge({ status }, changes), { ...running, ...world }, revisions);
}

/** Its steps, `!` before each reason, and `-` before what is held back. */
export const brief = ({ steps = [], problems = [], heldBack = [] }: Plan) =>
  [
    ...steps.map(({ activity }) => activity),
    ...new Set(problems.map(({ reason }) => `!${reason}`)),
    ...heldBack.map(({ verb, target }) => `-${verb} ${target.split(' ')[0]}`),
  ].join(' ');
