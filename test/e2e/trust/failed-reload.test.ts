// The API server takes a minute over each failed reload, so these run only with AUTHLOOM_TEST_SLOW=1.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import { writePrivate } from '../../../sandbox/folder.ts';
import { whoIs } from '../../../sandbox/trust/caller.ts';
import { authenticationFile } from '../../../sandbox/trust/control-plane.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import {
  CONTROL_PLANE,
  ISSUER_PUBLISHER,
  ISSUER_REGISTRATION,
  THE_PUBLISHER,
  TRUSTED,
} from '../../../src/api/trust/kinds.ts';
import { OwnSite } from '../../faults/support/site.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { CA, answersDuring, kubeconfigOf, loaded, planeOf } from './support.ts';
import { serveTenants } from './tenants.ts';

const PATIENCE_MS = 600_000;

const closers: (() => unknown)[] = [];
afterAll(async () => {
  for (const close of closers.reverse()) await close();
});

const inTheEnd = <T>(check: () => T | Promise<T>) => eventually(check, PATIENCE_MS);

/** An onboarding cluster of the test's own, and a worker for it that has yet to start. */
async function onboarding(env: Record<string, string> = {}, authentication?: string) {
  const own = new OwnSite();
  const tenants = await serveTenants(sandbox.dir);
  closers.push(() => own.close(), tenants.close);
  await own.startCluster(authentication);
  const { site } = own;
  const cluster = new Cluster(site.kube);
  const worker = new TestWorker(site, ['trust'], { ...own.trustSettings, ...env });
  closers.push(() => worker.close());
  const namespace = await cluster.namespace('project-g--ws');
  const file = authenticationFile(site.dir);

  async function grant(name: string) {
    const tenant = tenants.add();
    const metadata = { namespace, name, annotations: { [TRUSTED]: 'true' } };
    await cluster.putSecret(metadata, { kubeconfig: kubeconfigOf(tenant) });
    const plane = planeOf(await cluster.apply(CONTROL_PLANE, metadata, { spec: { iam: {} } }));
    const status = { phase: 'Ready', observedGeneration: 1, access: { token_automation: { name } } };
    await site.kube.patch(CONTROL_PLANE, plane, { status }, 'status');
    const says = (type: string, message = '') =>
      inTheEnd(async () =>
        expect(conditionOf(await cluster.get(CONTROL_PLANE, plane), type)?.message).toContain(message),
      );
    await says('OIDCIssuerTrusted');
    const works = async () => (await whoIs(site, await tenant.token()))?.username === plane.user;
    expect(await works()).toBe(true);
    return {
      tenant,
      plane,
      says,
      works,
      comesTo: (wanted: boolean) => inTheEnd(async () => expect(await works()).toBe(wanted)),
    };
  }
  const publisherSays = (reason: string) =>
    inTheEnd(async () =>
      expect(conditionOf(await cluster.get(ISSUER_PUBLISHER, THE_PUBLISHER), 'Ready')?.reason).toBe(reason),
    );
  return {
    own,
    site,
    cluster,
    worker,
    tenants,
    file,
    grant,
    publisherSays,
    text: () => readFileSync(file, 'utf8'),
  };
}

/** A wrong address: it answers the worker as the API server would, and turns the API server away. */
async function serveOnlyTheWorker() {
  const { certFile, keyFile } = certificateFiles(sandbox.dir);
  const server = createServer(
    { cert: readFileSync(certFile), key: readFileSync(keyFile) },
    ({ headers }, response) => response.writeHead(headers['user-agent'] === 'authloom' ? 404 : 503).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => server.close().closeAllConnections());
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const slow = (name: string, body: () => Promise<void>) => test.concurrent(name, body, 2 * PATIENCE_MS);

describeSlow('when reloads fail', () => {
  slow(
    'with anonymous requests off trust works and says so, and a revocation outlives the loss of Temporal',
    async () => {
      const { own, site, cluster, worker, grant, publisherSays, text } = await onboarding(
        {},
        'anonymous:\n  enabled: false\n',
      );
      await worker.start();
      const [culprit, innocent, leaver] = await Promise.all(['culprit', 'innocent', 'leaver'].map(grant));
      await publisherSays('MirrorUnreadable');
      const doctor = await authloom(['doctor', '--modules', 'trust'], { ...site.env, ...worker.env });
      expect(doctor.stdout).toContain('Let the API server accept anonymous requests');

      culprit.tenant.answerOnlyTheWorker();
      await cluster.remove(CONTROL_PLANE, leaver.plane);
      await worker.kill();
      await own.wipeTemporal();
      expect(await site.kube.list(ISSUER_REGISTRATION)).toHaveLength(2);
      expect(await leaver.works()).toBe(true);
      worker.env.AUTHLOOM_SWEEP_INTERVAL = '15s';
      await worker.start();

      await leaver.comesTo(false);
      await culprit.says('OIDCIssuerNotTrusted', 'although it answers the worker');
      await innocent.comesTo(true);
      expect(text()).not.toContain(culprit.plane.uid);
    },
  );

  slow('a wrong address, a foreign issuer that is down and a lost role lock nobody out', async () => {
    const { site, cluster, worker, tenants, file, grant, publisherSays, text } = await onboarding();
    await worker.start();
    const [stayer, leaver] = await Promise.all(['stayer', 'leaver'].map(grant));
    const wrong = await serveOnlyTheWorker();
    const look = async () => `${await stayer.works()} ${text().includes(stayer.plane.uid)}`;

    const answers = await answersDuring(look, async () => {
      worker.env.AUTHLOOM_TRUST_MIRROR_URL = wrong;
      await worker.restart();
      await publisherSays('MirrorNotLoaded');
      await loaded((now) => expect(now).not.toContain(wrong), site, PATIENCE_MS);

      // No reload can succeed, and the revocation takes effect all the same.
      const staff = tenants.add();
      staff.goDown();
      const entry = {
        issuer: { url: staff.url, audiences: ['staff'], certificateAuthority: CA },
        claimMappings: { username: { claim: 'sub', prefix: 'staff:' } },
      };
      const config = parse(text());
      writePrivate(file, stringify({ ...config, jwt: [entry, ...config.jwt] }));
      await cluster.remove(CONTROL_PLANE, leaver.plane);
      await leaver.comesTo(false);
      staff.faults = {};
      await loaded((now) => expect(now).not.toContain(leaver.plane.uid), site, PATIENCE_MS);
    });
    expect(answers).toEqual(['true true']);

    await site.kubectl(['delete', '-f', 'deploy/trust/mirror-reader-role.yaml']);
    await inTheEnd(async () => {
      await worker.sweep();
      expect(text()).not.toContain('discoveryURL');
    });
    await loaded(() => undefined, site, PATIENCE_MS);
    expect(await stayer.works()).toBe(true);
  });

  describeUpgrade('in the upgrade', () => {
    slow("an issuer that spoils the mirror's trial locks nobody out", async () => {
      const { site, worker, grant, publisherSays, text } = await onboarding();
      await worker.startReleased();
      const [culprit, innocent] = await Promise.all(['culprit', 'innocent'].map(grant));
      culprit.tenant.answerOnlyTheWorker();
      const look = async () => `${await innocent.works()} ${text().includes(innocent.plane.uid)}`;
      const answers = await answersDuring(look, async () => {
        await worker.upgrade();
        await publisherSays('Mirrored');
        await loaded(
          (now) => expect(now).toContain(`/issuermirrors/controlplane-${culprit.plane.uid}`),
          site,
          PATIENCE_MS,
        );
      });
      expect(answers).toEqual(['true true']);
    });
  });
});
