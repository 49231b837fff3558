import type { TrustedDomainEffects, TrustedDomainReads } from '../../activities/provider/trusted-domain.ts';
import { EXTERNAL_NAME, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import type { TrustedDomainStatus } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import { superseded, type State } from '../../src/api/run.ts';
import { notReadyYet, presentManaged } from '../../src/plan/provider/present.ts';
import { ADDING, externalNameOf, planTrustedDomain } from '../../src/plan/provider/trusted-domain.ts';
import { reconcile } from '../core/loop.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';

const { resolveTrustedDomainInstance, observeTrustedDomain, findOwnedTrustedDomains } =
  reads<TrustedDomainReads>();
const { recordTrustedDomainInstance, addTrustedDomain, removeTrustedDomain } =
  effects<TrustedDomainEffects>();

async function trust(pass: Pass<TrustedDomainStatus>): Promise<void> {
  const { ref } = pass;
  pass.setCondition('Ready', notReadyYet(pass.subject));

  const { fill } = await resolveTrustedDomainInstance('Find the Instance', ref);
  if (fill) {
    await recordTrustedDomainInstance(`Write instance ID ${fill.instanceId} to the spec`, ref, fill);
    throw superseded();
  }

  const seen = await observeTrustedDomain("Read the instance's trusted domains", ref);
  const id = externalNameOf(seen.wanted);
  for (const { action, ...domain } of planTrustedDomain(seen)) {
    if (action === 'add') {
      pass.setAnnotations({ [ADDING]: [...seen.owned.map(externalNameOf), id].join(' ') });
      await pass.progress('Creating', `Adding ${domain.domain}.`);
      await addTrustedDomain(`Trust ${domain.domain}`, ref, domain);
    } else if (
      !(await removeTrustedDomain(`Stop trusting ${domain.domain}`, ref, domain, { replaced: true }))
    ) {
      pass.event(
        'Warning',
        'LeftBehind',
        `${externalNameOf(domain)} was not removed: the credentials reach another instance now.`,
      );
    }
  }

  pass.setAnnotations({ [EXTERNAL_NAME]: id, [ADDING]: null });
  pass.setStatus({ atProvider: { id, ...seen.wanted } });
  pass.ready.message = `Instance ${seen.wanted.instanceId} trusts ${seen.wanted.domain}.`;
}

async function untrust(pass: Pass): Promise<void> {
  const { domains, serverRemoved } = await findOwnedTrustedDomains(
    'See which domains are ours to remove',
    pass.ref,
  );
  for (const domain of domains) {
    if (serverRemoved)
      pass.event('Warning', 'LeftBehind', `${domain.domain} was not removed: Zitadel was uninstalled first.`);
    else await removeTrustedDomain(`Stop trusting ${domain.domain}`, pass.ref, domain, { replaced: false });
  }
}

export async function reconcileTrustedDomain(name: Name): Promise<State> {
  return reconcile(name, { kind: TRUSTED_DOMAIN, present: presentManaged, apply: trust, remove: untrust });
}
