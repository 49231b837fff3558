import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { parse } from 'yaml';
import { renderKubeconfig } from '../../../sandbox/kubernetes/kubeconfig.ts';
import { whoIs } from '../../../sandbox/trust/caller.ts';
import { authenticationFile } from '../../../sandbox/trust/control-plane.ts';
import { RECONCILE_AT } from '../../../src/api/kind.ts';
import { CONTROL_PLANE, ISSUER_REGISTRATION, TRUSTED } from '../../../src/api/trust/kinds.ts';
import { serveTenants } from '../../e2e/trust/tenants.ts';
import type { Run, Scenario } from '../support/run.ts';

async function grantAndRevoke(run: Run, tenant: ReturnType<Awaited<ReturnType<typeof serveTenants>>['add']>) {
  const { site, cluster } = run;
  const name = run.at('plane');
  const { uid } = (await run.apply(CONTROL_PLANE, 'plane', { iam: {} })).metadata;
  await cluster.putSecret(name, { kubeconfig: renderKubeconfig(site.dir, tenant.url, tenant.credential) });
  const status = { phase: 'Ready', observedGeneration: 1, access: { token_automation: { name: 'plane' } } };
  await site.kube.patch(CONTROL_PLANE, name, { status }, 'status');

  const observed = async () => ({
    user: (await whoIs(site, await tenant.token()))?.username,
    prefix: (await cluster.get(CONTROL_PLANE, name))?.status.oidcIssuer?.prefix,
    issuers: parse(readFileSync(authenticationFile(site.dir), 'utf8'))
      .jwt.map(({ issuer }: any) => issuer.url)
      .filter((url: string) => url === tenant.url),
    registered: Boolean(await cluster.get(ISSUER_REGISTRATION, { name: `controlplane-${uid}` })),
  });
  const untrusted = async () => expect(await observed()).toEqual({ issuers: [], registered: false });

  function grant() {
    run.checkUndo('grantTrust', untrusted);
    return cluster.annotate(CONTROL_PLANE, name, { [TRUSTED]: 'true' });
  }
  async function trusted() {
    const prefix = `controlplane:${uid}:`;
    const user = `${prefix}system:serviceaccount:default:my-operator`;
    expect(await observed()).toEqual({ user, prefix, issuers: [tenant.url], registered: true });
  }
  await run.chapter('grant', grant, trusted);

  await run.chapter('untrust', () => cluster.annotate(CONTROL_PLANE, name, { [TRUSTED]: null }), untrusted);

  function failOnce() {
    run.breakOnce('recordIssuerCheck');
    return cluster.annotate(CONTROL_PLANE, name, { [TRUSTED]: 'true' });
  }
  await run.chapter('undo a grant', failOnce, trusted);

  function rotate() {
    tenant.rotate();
    return cluster.annotate(CONTROL_PLANE, name, { [RECONCILE_AT]: 'rotated' });
  }
  await run.chapter('rotate', rotate, trusted);

  await run.chapter('revoke', () => run.delete(CONTROL_PLANE, 'plane'), untrusted);
}

export const trust: Scenario = {
  name: 'trust',
  kinds: [CONTROL_PLANE],
  shared: /issuers/i,
  async play(run) {
    const tenants = await serveTenants(run.site.dir);
    await grantAndRevoke(run, tenants.add()).finally(tenants.close);
  },
};
