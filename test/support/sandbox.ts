import { Sandbox } from '../../sandbox/sandbox.ts';
import { Cluster } from './cluster.ts';

export { STORE_NAME } from '../../sandbox/external-secrets/kinds.ts';
export { SENDER } from '../../sandbox/mail/sender.ts';
export { until } from '../../sandbox/wait.ts';

/** The sandbox that all test files share. It starts without a worker. */
export const sandbox = new Sandbox(process.env.AUTHLOOM_TEST_SANDBOX!);

/** Its main cluster, as its admin. */
export const cluster = new Cluster(sandbox.kube);
