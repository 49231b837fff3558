import { definition } from '../../../src/api/authstack/schema.ts';
import { stackOf } from '../../../src/plan/authstack/stack.ts';
import { merge } from '../../../src/plan/authstack/values.ts';

const MINIMAL = {
  clusterName: 'prod',
  domain: 'auth.example.com',
  firstInstance: { masterkey: { secretRef: { name: 'key' } } },
  database: { external: { dsnSecretRef: { name: 'db' } } },
};

/** The stack platform/identity, with the defaults that admission adds. */
export const stackWith = (changes: object = {}) =>
  stackOf({
    metadata: { name: 'identity', namespace: 'platform' },
    spec: definition.spec.parse(merge(MINIMAL, changes as any)),
  } as any);

/** The Problem that a call throws, as one line. */
export function problemOf(call: () => unknown) {
  try {
    call();
    return undefined;
  } catch (error: any) {
    return `${error.handling} ${error.reason}: ${error.message}`;
  }
}
