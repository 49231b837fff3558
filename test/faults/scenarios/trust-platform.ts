import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { parse } from 'yaml';
import { writePrivate } from '../../../sandbox/folder.ts';
import { renderKubeconfig } from '../../../sandbox/kubernetes/kubeconfig.ts';
import { whoIs } from '../../../sandbox/trust/caller.ts';
import { authenticationFile, controlPlaneCrd } from '../../../sandbox/trust/control-plane.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { ACCESS_REQUEST, CONTROL_PLANE, ISSUER_REGISTRATION, TRUSTED } from '../../../src/api/trust/kinds.ts';
import { platformNamespaceOf } from '../../../src/clients/trust/access-requests.ts';
import { serveTenants, type Tenant } from '../../e2e/trust/tenants.ts';
import { eventually } from '../../support/eventually.ts';
import type { Run, Scenario } from '../support/run.ts';

const GRANT_POLL_MS = 200;

/** Stands in for the platform's cluster provider. */
async function grantRequests({ site, cluster }: Run, tenant: Tenant, stop: AbortSignal) {
  for (; !stop.aborted; await delay(GRANT_POLL_MS)) {
    for (const { metadata, status } of await site.kube.list<any>(ACCESS_REQUEST)) {
      if (status?.phase) continue;
      await cluster.putSecret(metadata, {
        kubeconfig: renderKubeconfig(site.dir, tenant.url, tenant.credential),
      });
      const granted = { phase: 'Granted', secretRef: { name: metadata.name } };
      await site.kube.patch(ACCESS_REQUEST, metadata, { status: granted }, 'status').catch(() => undefined);
    }
  }
}

async function story(run: Run, tenant: Tenant) {
  const { site, cluster } = run;
  const name = run.at('plane');
  const file = authenticationFile(site.dir);
  const text = () => readFileSync(file, 'utf8');
  let prefix: string;

  async function create() {
    prefix = `controlplane:${(await run.apply(CONTROL_PLANE, 'plane', { iam: {} })).metadata.uid}:`;
    await site.kube.patch(
      CONTROL_PLANE,
      name,
      { status: { phase: 'Ready', observedGeneration: 1 } },
      'status',
    );
    await cluster.annotate(CONTROL_PLANE, name, { [TRUSTED]: 'true' });
  }
  /** Where the step that removes one has failed for good, the sweep does it. */
  async function requestsLeft() {
    if (run.fault === 'fail' && (await site.kube.list(ACCESS_REQUEST)).length > 0) await run.worker.sweep();
    return site.kube.list(ACCESS_REQUEST);
  }
  const observed = async () => ({
    user: (await whoIs(site, await tenant.token()))?.username,
    prefix: (await cluster.get(CONTROL_PLANE, name))?.status.oidcIssuer?.prefix,
    entries: parse(text()).jwt.length,
    records: (await site.kube.list(ISSUER_REGISTRATION)).length,
    requests: await requestsLeft(),
  });
  async function trusted() {
    const user = `${prefix}system:serviceaccount:default:my-operator`;
    expect(await observed()).toEqual({ user, prefix, entries: 1, records: 1, requests: [] });
  }

  async function grantOnUnpatchedCrd() {
    await cluster.apply(NAMESPACE, { name: platformNamespaceOf(name) });
    await site.apply([controlPlaneCrd()]);
    run.breakOnce('reviewIssuers');
    await create();
  }
  await run.chapter('grant', grantOnUnpatchedCrd, trusted);

  async function replaceByForce() {
    await site.kube.patch(CONTROL_PLANE, name, { metadata: { finalizers: null } });
    await cluster.remove(CONTROL_PLANE, name);
    await create();
  }
  await run.chapter('namesake', replaceByForce, trusted);

  async function revokeUnderFlawedFile() {
    writePrivate(file, `${text()}flaw: 0\n`);
    await run.delete(CONTROL_PLANE, 'plane');
    await eventually(() => expect(text()).not.toContain(prefix));
    // Each new text is one more failed reload, and the writer must see one.
    await eventually(() => {
      writePrivate(file, text().replace(/flaw: \d+/, `flaw: ${Math.floor(Date.now() / 2000)}`));
      expect([...run.effects.keys()]).toContain('publishIssuers/isolateIssuers');
    });
  }
  const fixFile = () => writePrivate(file, text().replace(/flaw: \d+\n/, ''));
  await run.chapter(
    'revoke',
    () => revokeUnderFlawedFile().finally(fixFile),
    async () => expect(await observed()).toEqual({ entries: 0, records: 0, requests: [] }),
  );
}

/** Trust through AccessRequests, with no mirror, on a CRD that the worker patches. */
export const platform: Scenario = {
  name: 'platform',
  kinds: [CONTROL_PLANE],
  shared: /issuers/i,
  async play(run) {
    const tenants = await serveTenants(run.site.dir);
    const [tenant, done] = [tenants.add(), new AbortController()];
    const granting = grantRequests(run, tenant, done.signal);
    await story(run, tenant).finally(() => done.abort());
    await granting.finally(tenants.close);
  },
};
