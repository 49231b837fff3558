import type { TrustedDomainEffects, TrustedDomainReads } from '../../activities/provider/trusted-domain.ts';
import { EXTERNAL_NAME, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import type { TrustedDomainStatus } from '../../src/api/provider/schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { superseded, type State } from '../../src/api/run.ts';
import { OWNED, ownedCondition } from '../../src/plan/provider/ownership.ts';
import { notReadyYet, presentManaged } from '../../src/plan/provider/present.ts';
import { externalNameOf, planTrustedDomain, type GivenUp } from '../../src/plan/provider/trusted-domain.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';

const { resolveTrustedDomainInstance, observeTrustedDomain, findOwnedTrustedDomains } =
  reads<TrustedDomainReads>();
const { recordTrustedDomainInstance, addTrustedDomain, removeTrustedDomain, handOverTrustedDomain } =
  effects<TrustedDomainEffects>();

async function leave(pass: Pass, { shared = [], found = [] }: Partial<GivenUp>): Promise<void> {
  for (const { domain, next } of shared) {
    const other = describe(TRUSTED_DOMAIN, next);
    await handOverTrustedDomain(`Hand ${domain.domain} over to ${other}`, next, domain);
    pass.event('Normal', 'HandedOver', `${domain.domain} stays trusted for ${other}.`);
  }
  for (const { domain } of found)
    pass.event('Warning', 'LeftBehind', `${domain} stays trusted: this object did not add it.`);
}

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
  const own = (...domains: string[]): void =>
    pass.setStatus({ owned: { domains, providerConfig: seen.providerConfig } });
  const earlier = seen.owned.map(externalNameOf);
  let found = seen.notOurs;
  const steps = planTrustedDomain(seen);
  await leave(pass, seen);
  for (const { action, ...domain } of steps) {
    if (action === 'add') {
      // Recorded first, so that a domain whose reply is lost can still be removed.
      own(...earlier, id);
      await pass.progress('Creating', `Adding ${domain.domain}.`);
      found = (await addTrustedDomain(`Trust ${domain.domain}`, ref, domain)) && found;
      if (found) own(...earlier);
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

  own(...(found ? [] : [id]));
  pass.setCondition(OWNED, ownedCondition(found, seen.wanted.domain));
  pass.setAnnotations({ [EXTERNAL_NAME]: id });
  pass.setStatus({ atProvider: { id, ...seen.wanted }, handedOver: seen.tookOver ? null : undefined });
  pass.ready.message = `Instance ${seen.wanted.instanceId} trusts ${seen.wanted.domain}.`;
}

async function untrust(pass: Pass): Promise<void> {
  const { domains, serverRemoved, ...staying } = await findOwnedTrustedDomains(
    'See which domains are ours to remove',
    pass.ref,
  );
  await leave(pass, staying);
  for (const domain of domains) {
    if (serverRemoved)
      pass.event('Warning', 'LeftBehind', `${domain.domain} was not removed: Zitadel was uninstalled first.`);
    else await removeTrustedDomain(`Stop trusting ${domain.domain}`, pass.ref, domain, { replaced: false });
  }
}

export async function reconcileTrustedDomain(name: Name): Promise<State> {
  return reconcile(name, { kind: TRUSTED_DOMAIN, present: presentManaged, apply: trust, remove: untrust });
}
