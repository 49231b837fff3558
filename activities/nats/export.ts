import type { Account } from '../../src/api/nats/account-schema.ts';
import type { SystemRef } from '../../src/api/nats/shared-schema.ts';
import { NATS_CLUSTER } from '../../src/api/nats/kinds.ts';
import { required } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import type { ExportOptions, Exported } from '../../src/plan/export.ts';
import { planNatsExport } from '../../src/plan/nats/export.ts';
import { systemRefusal } from './home.ts';
import type { Resolver, Target } from './resolver.ts';
import { byKey, mapSome } from './services.ts';

export interface NatsExport extends ExportOptions {
  /** By default, where an Account with no reference would go. */
  from?: SystemRef;
  accounts: Account[];
  signingKeys: KubeObject[];
  onProgress?(read: number): void;
}

const refTo = ({ factory: { kind }, name, namespace }: Target, home: string): SystemRef => ({
  apiGroup: kind.group === NATS_CLUSTER.group ? undefined : kind.group,
  kind: kind === NATS_CLUSTER ? undefined : kind.kind,
  name,
  namespace: namespace === home ? undefined : namespace,
});

/** For `authloom export nats`. It only reads. */
export async function exportAccounts(resolver: Resolver, options: NatsExport): Promise<Exported> {
  const { from, namespace, accounts, signingKeys, onProgress } = options;
  const target = from ? resolver.requireAllowed(resolver.targetOf(from, namespace)) : resolver.defaultTarget;
  const system = target ? await resolver.find(target) : resolver.legacy;
  required(systemRefusal({ metadata: { namespace } } as KubeObject, system, false));
  const provider = await system.open();

  let read = 0;
  const found = await mapSome(await provider.listAccounts(), (id) =>
    provider.getAccount(id).finally(() => onProgress?.(++read)),
  );
  const jwts = found.filter((live) => live !== undefined);
  const trust = await byKey(
    jwts.map(({ iss }) => iss),
    (key) => provider.trusts(key),
  );
  const server = {
    issuer: provider.issuer,
    systemAccount: await provider.systemAccount(),
    version: await provider.version(),
  };
  return planNatsExport(
    {
      ...{ server, jwts, accounts, signingKeys },
      system: { uid: system.uid, ref: target && refTo(target, namespace) },
      trusted: [...trust.keys()].filter((key) => trust.get(key)),
    },
    options,
  );
}
