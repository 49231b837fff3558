import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { NAMESPACE } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { readJson, writeJson } from '../folder.ts';
import type { Context, Part } from '../part.ts';
import { clusterManifests, createOperator, serverConfig, type Operator } from './operator.ts';
import { findNatsServer } from './program.ts';

export const NATS_NAMESPACE = 'nats';

/** Runs as the process `nats-<name>`, and gives its URL. */
async function startSystem(
  context: Context,
  command: string,
  name: string,
  legacy: boolean,
): Promise<string> {
  const operatorFile = context.path('nats', name, 'operator.json');
  const operator = readJson<Operator>(operatorFile) ?? createOperator(name);
  writeJson(operatorFile, operator);

  const port = await context.port(`nats-${name}`);
  const url = `nats://127.0.0.1:${port}`;
  const config = context.path('nats', name, 'server.conf');
  writeFileSync(config, serverConfig(operator, { port, dir: dirname(config) }));
  await context.run({
    name: `nats-${name}`,
    label: `nats-server at ${url}, as NatsCluster ${NATS_NAMESPACE}/${name}`,
    command,
    args: ['--config', config],
    ready: { port },
  });
  await context.apply(
    clusterManifests({ name, namespace: NATS_NAMESPACE }, { operator, url, legacy, allowed: '*' }),
  );
  return url;
}

/** Two systems under different operators. The first also serves Accounts that name no cluster. */
export const nats: Part = {
  name: 'nats',
  after: ['crds'],
  async start(context) {
    const command = await findNatsServer(context.report);
    await context.apply([manifest(NAMESPACE, { name: NATS_NAMESPACE })]);
    const [alpha, beta] = await Promise.all([
      startSystem(context, command, 'alpha', true),
      startSystem(context, command, 'beta', false),
    ]);
    context.setEnv({
      NATS_URL: alpha,
      NATS_BETA_URL: beta,
      AUTHLOOM_NATS_OPERATOR_NAMESPACE: NATS_NAMESPACE,
    });
  },
};
