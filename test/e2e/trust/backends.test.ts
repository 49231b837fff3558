import { existsSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { statePath, writePrivate } from '../../../sandbox/folder.ts';
import { minimalCrd } from '../../../sandbox/kubernetes/crd.ts';
import { renderKubeconfig } from '../../../sandbox/kubernetes/kubeconfig.ts';
import { CLUSTER_ROLE_BINDING, controlPlaneCrd, mintToken } from '../../../sandbox/trust/control-plane.ts';
import { CONFIG_MAP, CRD, NAMESPACE, ROLE, ROLE_BINDING, SERVICE_ACCOUNT } from '../../../src/api/builtin.ts';
import { DELETION_POLICY, PAUSED, RECONCILE_AT } from '../../../src/api/kind.ts';
import { manifest } from '../../../src/api/resource.ts';
import {
  ACCESS_REQUEST,
  CONTROL_PLANE,
  CONTROL_PLANE_CRD,
  OPENID_CONNECT,
  TRUSTED,
  idOf,
  ownerOf,
} from '../../../src/api/trust/kinds.ts';
import { AccessRequests, platformNamespaceOf } from '../../../src/clients/trust/access-requests.ts';
import { configBackend } from '../../../src/clients/trust/config-backend.ts';
import { mountedStore } from '../../../src/clients/trust/config-store.ts';
import { Mirror } from '../../../src/clients/trust/mirror.ts';
import { OnboardingServer } from '../../../src/clients/trust/onboarding.ts';
import { planWrite } from '../../../src/plan/trust/publication.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { Plans, sample } from '../../support/plans.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { UPSTREAM, upstreamDocuments } from '../../support/upstream.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import {
  CA,
  NO_ISSUERS,
  SECOND_SERVER,
  annotate,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  notTrusted,
  realToken,
  registrationOf,
  released,
  runsEnd,
  setStatus,
  trusted,
  userOf,
  writeConfig,
  type Plane,
} from './support.ts';
import { serveTenants } from './tenants.ts';

const second = new Cluster(sandbox.controlPlane);
const WORKERS = { apiGroup: ROLE.group, kind: 'Group', name: 'system:serviceaccounts:authloom-system' };
const roleRef = (kind: string, name: string) => ({ apiGroup: ROLE.group, kind, name });
const shipped = (file: string) => readFileSync(`deploy/trust/${file}`, 'utf8');

/** Upstream's own CRD where a copy is at hand. */
const upstreamOr = (file: string, fallback: any) =>
  existsSync(UPSTREAM) ? upstreamDocuments(`trust/${file}`)[0] : fallback;

const patchCrd = () =>
  sandbox.kubectl([
    'patch',
    'crd',
    CONTROL_PLANE_CRD.name,
    '--type=json',
    '--patch-file=deploy/trust/controlplane-crd-patch.json',
  ]);

let tenants: Awaited<ReturnType<typeof serveTenants>>;
let workspace: string;

beforeAll(async () => {
  tenants = await serveTenants(sandbox.dir);
  workspace = await cluster.namespace('project-c--ws');
});
afterAll(() => tenants.close());

describeSlow('the registrars', () => {
  describe("a mounted Secret, AccessRequests and upstream's unchanged CRD", () => {
    const worker = new TestWorker(sandbox, ['trust']);
    const unchangedCrd = () =>
      sandbox.apply([upstreamOr('core.open-control-plane.io_controlplanes.yaml', controlPlaneCrd())]);
    const patcher = { name: unique('crd-patcher') };
    let config: { namespace: string; name: string };
    let plane: Plane;
    let granted: string;

    /** Stands in for the kubelet: waits for such a text in the Secret, and hands it to the API server. */
    async function mount(holds: (text: string) => boolean) {
      await eventually(async () => expect(holds((await cluster.secret(config))!['config.yaml'])).toBe(true));
      writeConfig((await cluster.secret(config))!['config.yaml']);
    }

    const requestsFor = (owner: Plane) =>
      sandbox.controlPlane.list<any>(ACCESS_REQUEST, { namespace: platformNamespaceOf(owner) });

    /** Stands in for the platform's cluster provider: grants exactly the rights that are asked for. */
    async function grantAccess() {
      const [{ metadata, spec }] = await eventually(async () => {
        const requests = await requestsFor(plane);
        expect(requests).toHaveLength(1);
        return requests;
      });
      expect(spec.requestRef).toEqual({ name: plane.name, namespace: metadata.namespace });
      const [{ namespace, rules }] = spec.token.permissions;
      const account = { namespace, name: unique('granted') };
      await second.apply(SERVICE_ACCOUNT, account);
      await second.apply(ROLE, account, { rules });
      await second.apply(ROLE_BINDING, account, {
        roleRef: roleRef('Role', account.name),
        subjects: [{ kind: 'ServiceAccount', ...account }],
      });
      granted = await mintToken(sandbox.controlPlane, account, {});
      await second.putSecret(metadata, { kubeconfig: renderKubeconfig(sandbox.dir, SECOND_SERVER, granted) });
      await sandbox.controlPlane.patch(
        ACCESS_REQUEST,
        metadata,
        { status: { phase: 'Granted', secretRef: { name: metadata.name } } },
        'status',
      );
    }

    beforeAll(async () => {
      config = { namespace: workspace, name: 'authentication-config' };
      await cluster.putSecret(config, { 'config.yaml': NO_ISSUERS, other: 'kept' });
      await sandbox.kubectl(['apply', '-n', workspace, '-f', 'deploy/trust/config-writer-role.yaml']);
      await cluster.apply(ROLE_BINDING, config, {
        roleRef: roleRef('Role', 'trust-config-writer'),
        subjects: [WORKERS],
      });
      await unchangedCrd();

      // The second cluster is the platform cluster too.
      await sandbox.apply([minimalCrd(ACCESS_REQUEST)], 'controlplane');
      await sandbox.apply(shipped('platform-role.yaml'), 'controlplane');
      const account = { namespace: 'default', name: unique('requester') };
      await second.apply(SERVICE_ACCOUNT, account);
      await second.apply(
        CLUSTER_ROLE_BINDING,
        { name: account.name },
        {
          roleRef: roleRef('ClusterRole', 'trust-access-requester'),
          subjects: [{ kind: 'ServiceAccount', ...account }],
        },
      );
      const kubeconfig = renderKubeconfig(
        sandbox.dir,
        SECOND_SERVER,
        await mintToken(sandbox.controlPlane, account, {}),
      );
      worker.env = {
        AUTHLOOM_TRUST_REGISTRAR: `secret:${workspace}/${config.name}/config.yaml`,
        AUTHLOOM_TRUST_PLATFORM_KUBECONFIG: writePrivate(
          statePath(sandbox.dir, 'trust', 'platform.kubeconfig'),
          kubeconfig,
        ),
        AUTHLOOM_TRUST_MIRROR_URL: 'none',
        // The issuer's CA must come from the granted kubeconfig.
        AUTHLOOM_TRUST_CA_FILE: '',
      };
      await worker.start();
    });

    afterAll(async () => {
      await worker.close();
      await cleanUp([workspace]);
      await sandbox.kube.delete(CLUSTER_ROLE_BINDING, patcher);
      await sandbox.apply([controlPlaneCrd()]);
      await patchCrd();
    });

    test('a ControlPlane with no token and no endpoint is trusted, through a crash, and the request is removed', async () => {
      plane = await createPlane(workspace);
      await second.apply(NAMESPACE, { name: platformNamespaceOf(plane) });
      await annotate(plane);
      await grantAccess();
      await mount((text) => text.includes(plane.prefix));
      await worker.restart();

      await trusted(plane, 'accepted a fresh token');
      expect(await userOf(realToken())).toBe(plane.user);
      expect(await requestsFor(plane)).toEqual([]);
      expect((await cluster.secret(config))!.other).toBe('kept');
      expect(leaked(await worker.everythingVisible([CONTROL_PLANE]), [granted])).toEqual([]);
    });

    test('the condition carries the prefix that the CRD drops, until the patch is applied', async () => {
      expect(await trusted(plane, 'controlplane-crd-patch.json')).toContain(plane.prefix);
      expect((await cluster.get(CONTROL_PLANE, plane)).status.oidcIssuer).toBeUndefined();
      await patchCrd();
      await eventually(async () =>
        expect((await cluster.get(CONTROL_PLANE, plane)).status.oidcIssuer).toEqual({ prefix: plane.prefix }),
      );
    });

    test('a worker that is allowed to patches the CRD again', async () => {
      await sandbox.apply(shipped('crd-patcher-role.yaml'));
      await cluster.apply(CLUSTER_ROLE_BINDING, patcher, {
        roleRef: roleRef('ClusterRole', 'trust-crd-patcher'),
        subjects: [WORKERS],
      });
      await unchangedCrd();
      await eventually(async () => {
        expect(JSON.stringify((await cluster.get(CRD, CONTROL_PLANE_CRD)).spec)).toContain('oidcIssuer');
        expect((await cluster.get(CONTROL_PLANE, plane)).status.oidcIssuer).toEqual({ prefix: plane.prefix });
      });
    });

    test('the sweep removes a request that a grant has left, and spares one that is waited for', async () => {
      const waiting = await createPlane(workspace);
      await second.apply(NAMESPACE, { name: platformNamespaceOf(waiting) });
      await annotate(waiting);
      await eventually(async () => expect(await requestsFor(waiting)).toHaveLength(1));
      const [{ metadata }] = await requestsFor(waiting);
      const { uid } = (await cluster.get(CONTROL_PLANE, plane)).metadata;
      await new AccessRequests(worker.env.AUTHLOOM_TRUST_PLATFORM_KUBECONFIG!).request(
        ownerOf({ ...plane, uid }),
      );

      await eventually(async () => {
        await worker.sweep();
        expect(await requestsFor(plane)).toEqual([]);
      });
      expect(await requestsFor(waiting)).toMatchObject([{ metadata: { uid: metadata.uid } }]);
      await cluster.remove(CONTROL_PLANE, waiting);
    });

    test('a denied request is reported', async () => {
      const other = await createPlane(workspace);
      await second.apply(NAMESPACE, { name: platformNamespaceOf(other) });
      await annotate(other);
      await eventually(async () => {
        const [{ metadata }] = await requestsFor(other);
        await sandbox.controlPlane.patch(ACCESS_REQUEST, metadata, { status: { phase: 'Denied' } }, 'status');
      });
      await notTrusted(other, 'Pending', 'was denied');
      await cluster.remove(CONTROL_PLANE, other);
      expect(await requestsFor(other)).toEqual([]);
    });

    test('revocation needs no access', async () => {
      await annotate(plane, null);
      await mount((text) => text === NO_ISSUERS);
      await released(plane);
      await eventually(async () => expect(await userOf(realToken())).toBeUndefined());
      expect(await requestsFor(plane)).toEqual([]);
    });
  });

  test('a ConfigMap holds the configuration as text, and a write yields to another writer', async () => {
    const name = { namespace: workspace, name: 'authentication-config' };
    const store = mountedStore(sandbox.kube, new OnboardingServer(sandbox.kube), {
      type: 'configmap',
      key: 'config.yaml',
      ...name,
    });
    await expect(store.read()).rejects.toMatchObject({ reason: 'AuthenticationConfigMissing' });
    await cluster.apply(CONFIG_MAP, name, { data: { 'config.yaml': NO_ISSUERS, other: 'kept' } });
    const [first, late] = [await store.read(), await store.read()];
    await first.overwrite(`# Grüße\n${first.text}`);
    await expect(late.overwrite('lost')).rejects.toMatchObject({ reason: 'WriteConflict' });
    expect((await cluster.get(CONFIG_MAP, name)).data).toEqual({
      'config.yaml': `# Grüße\n${NO_ISSUERS}`,
      other: 'kept',
    });
  });

  test('an issuer that would overfill the ConfigMap is refused, and the other changes land', async () => {
    const name = { namespace: workspace, name: 'nearly-full' };
    const other = 'x'.repeat(1024 * 1024 - 4096);
    await sandbox.kube.create(
      CONFIG_MAP,
      manifest(CONFIG_MAP, name, { data: { config: NO_ISSUERS, other } }),
    );
    const server = new OnboardingServer(sandbox.kube);
    const store = mountedStore(sandbox.kube, server, { type: 'configmap', key: 'config', ...name });
    const mirror = new Mirror(sandbox.kube, server);
    const backend = configBackend(store, { kube: sandbox.kube, server, mirror, maxTokenSeconds: 600 });
    const [leaver, small, large] = [undefined, CA, CA.repeat(10)].map((ca, at): any => ({
      owner: { source: 'controlplane', uid: String(at).repeat(36) },
      issuerURL: `https://${at}.example`,
      audiences: ['onboarding'],
      keys: '01',
      ca,
    }));
    await (await backend.read()).replace([leaver]);
    const contents = await backend.read();
    const records: any[] = [small, large].map((spec) => ({ metadata: { name: idOf(spec.owner) }, spec }));
    const limits = { capacity: 64, perNamespace: 64, foreign: [], reserved: [] };
    const { entries, marks } = planWrite({ backend, records, contents, limits, now: Date.now() }, true);
    expect(marks).toMatchObject([{ state: 'Published' }, { record: records[1], reason: 'LimitReached' }]);
    await contents.replace(entries!);
    expect([...(await backend.read()).ours.values()]).toEqual([small.issuerURL]);
    await sandbox.kube.delete(CONFIG_MAP, name);
  });

  describe('Gardener', () => {
    const worker = new TestWorker(sandbox, ['trust'], {
      AUTHLOOM_TRUST_REGISTRAR: 'gardener',
      AUTHLOOM_TRUST_CONFIRM_TIMEOUT: '2s',
      AUTHLOOM_TRUST_GRACE_PERIOD: '1s',
      AUTHLOOM_TRUST_NAMESPACE_QUOTA: '1',
    });
    const objectOf = ({ uid }: Plane) => cluster.get(OPENID_CONNECT, { name: `controlplane-${uid}` });
    const spaces: string[] = [];

    async function planeIn(way: Parameters<typeof createPlane>[1]) {
      const namespace = await cluster.namespace('project-d--ws');
      spaces.push(namespace);
      return createPlane(namespace, way);
    }

    beforeAll(async () => {
      await sandbox.apply([
        upstreamOr('authentication.gardener.cloud_openidconnects.yaml', minimalCrd(OPENID_CONNECT)),
      ]);
      await worker.start();
    });

    afterAll(async () => {
      await worker.close();
      await cleanUp(spaces);
      for (const { metadata } of await sandbox.kube.list(OPENID_CONNECT))
        await sandbox.kube.delete(OPENID_CONNECT, metadata);
    });

    test.concurrent(
      'an OpenIDConnect object is written, kept as it is and removed; without a token it is unconfirmed',
      async () => {
        const plane = await planeIn({ endpoint: SECOND_SERVER });
        await annotate(plane);
        await trusted(plane, 'unconfirmed');
        const { metadata, spec } = await objectOf(plane);
        expect(metadata.labels).toEqual({
          'app.kubernetes.io/managed-by': 'authloom',
          'authloom.io/owner-uid': plane.uid,
        });
        expect(spec).toEqual({
          issuerURL: SECOND_SERVER,
          audiences: ['onboarding'],
          usernameClaim: 'sub',
          usernamePrefix: plane.prefix,
          supportedSigningAlgs: ['RS256'],
          caBundle: Buffer.from(CA).toString('base64'),
          maxTokenExpirationSeconds: 86_400,
        });

        const neighbour = await createPlane(plane.namespace!, { endpoint: tenants.add().url });
        await annotate(neighbour);
        await notTrusted(neighbour, 'LimitReached', 'quota of 1');
        await cluster.remove(CONTROL_PLANE, neighbour);

        await sandbox.kube.patch(OPENID_CONNECT, metadata, { spec: { groupsClaim: 'groups' } });
        await worker.sweep();
        await eventually(async () => expect((await objectOf(plane)).spec).toEqual(spec));
        await annotate(plane, null);
        await released(plane);
        expect(await objectOf(plane)).toBeUndefined();
      },
    );

    test.concurrent(
      'a first grant that the server never honours is withdrawn; it is confirmed once the server does',
      async () => {
        const tenant = tenants.add();
        const plane = await planeIn({ kubeconfig: kubeconfigOf(tenant) });
        await annotate(plane);
        await notTrusted(plane, 'NotConfirmed', 'does not accept a fresh token');
        await cluster.reaches(CONTROL_PLANE, plane, 'Waiting', 'RetryPaused');
        expect([await objectOf(plane), await registrationOf(plane)]).toEqual([undefined, undefined]);
        await eventually(async () =>
          expect(await worker.steps(`${worker.idOf(CONTROL_PLANE, plane)}/grantTrust`)).toContainEqual(
            expect.objectContaining({ name: 'withdrawIssuer', summary: `Undo: withdraw ${tenant.url}` }),
          ),
        );

        // Gardener's webhook is not at hand, so an entry in the API server's own file stands in for it.
        const entry = {
          issuer: { url: tenant.url, audiences: ['onboarding'], certificateAuthority: CA },
          claimMappings: { username: { claim: 'sub', prefix: plane.prefix } },
        };
        writeConfig(stringify({ ...parse(NO_ISSUERS), jwt: [entry] }));
        await eventually(async () => expect(await userOf(tenant.token())).toBe(plane.user));
        await cluster.annotate(CONTROL_PLANE, plane, { 'authloom.io/trust-retry-at': null });
        await trusted(plane, 'accepted a fresh token');
      },
    );

    test.concurrent('trust ends with the grace period, and returns with the issuer', async () => {
      const tenant = tenants.add();
      const plane = await planeIn({ endpoint: tenant.url });
      await annotate(plane);
      await trusted(plane);
      await runsEnd(worker, plane);
      tenant.goDown();
      await worker.sweep();
      await notTrusted(plane, 'ControlPlaneUnreachable');
      await eventually(async () => expect(await objectOf(plane)).toBeUndefined());
      tenant.faults = {};
      await trusted(plane);
      expect((await objectOf(plane)).spec.issuerURL).toBe(tenant.url);
    });

    test.concurrent(
      'a pause does not keep trust past the grace period, and holds back its return',
      async () => {
        const tenant = tenants.add();
        const plane = await planeIn({ endpoint: tenant.url });
        await annotate(plane);
        await trusted(plane);
        await cluster.annotate(CONTROL_PLANE, plane, { [PAUSED]: 'true' });
        tenant.goDown();
        await eventually(async () => {
          await worker.sweep();
          expect(await objectOf(plane)).toBeUndefined();
        });
        await notTrusted(plane, 'ControlPlaneUnreachable');
        tenant.faults = {};
        await cluster.reaches(CONTROL_PLANE, plane, 'Paused');
        expect(await objectOf(plane)).toBeUndefined();
        await cluster.annotate(CONTROL_PLANE, plane, { [PAUSED]: null });
        await trusted(plane);
      },
    );

    test.concurrent('a write that drops the finalizer with the annotation revokes too', async () => {
      const plane = await planeIn({ endpoint: tenants.add().url });
      await annotate(plane);
      await trusted(plane);
      await runsEnd(worker, plane);
      await sandbox.kube.patch(CONTROL_PLANE, plane, { metadata: { finalizers: null, annotations: null } });
      await released(plane);
      expect([await objectOf(plane), await registrationOf(plane)]).toEqual([undefined, undefined]);
    });

    test.concurrent("a new issuer does not inherit the old one's confirmation", async () => {
      const plane = await planeIn({ endpoint: tenants.add().url });
      await annotate(plane);
      await trusted(plane);
      await cluster.putSecret(plane, { kubeconfig: kubeconfigOf(tenants.add()) });
      await setStatus(plane, { access: { token_automation: { name: plane.name } } });
      await notTrusted(plane, 'NotConfirmed');
      await eventually(async () => expect(await objectOf(plane)).toBeUndefined());
      await cluster.remove(CONTROL_PLANE, plane);
    });

    test.concurrent('plan prints the grant, the check and the revocation that then run', async () => {
      const plans = new Plans(sandbox, worker);
      const cases = fc.record({
        name: fc.constantFrom('apiserver-external', 'external', 'service-account-issuer'),
        request: fc.stringMatching(/^[a-z]{1,8}$/),
        off: fc.constantFrom('false', 'True', ''),
      });
      try {
        for (const { name, request, off } of sample(cases, 2)) {
          const { url } = tenants.add();
          const plane = await planeIn({});
          await setStatus(plane, { endpoints: [{ name, url }] });
          const fields = { spec: { iam: {} } };
          const metadata = (annotations: object) => ({
            namespace: plane.namespace,
            name: plane.name,
            annotations,
          });
          const apply = (annotations: object) =>
            plans.expectRunAsPrinted(CONTROL_PLANE, metadata(annotations), fields);

          expect(await apply({ [TRUSTED]: 'true' })).toMatchObject([
            { step: 'grantTrust', verb: 'create', values: [{ field: 'issuer', to: url }] },
          ]);
          expect(await apply({ [TRUSTED]: 'true', [RECONCILE_AT]: request })).toMatchObject([
            { step: 'grantTrust', verb: 'update', target: expect.stringContaining(url) },
          ]);

          const revocation = manifest(CONTROL_PLANE, metadata({ [TRUSTED]: off }) as any, fields);
          expect((await plans.of(revocation)).objects[0].changes).toMatchObject([
            { step: 'revokeTrust', verb: 'delete', values: [{ field: 'issuer', from: url }] },
          ]);
          await annotate(plane, off);
          if (off !== 'false') await notTrusted(plane, 'InvalidAnnotation');
          await annotate(plane, 'false');
          await released(plane);
          const again = manifest(CONTROL_PLANE, metadata({ [TRUSTED]: 'false' }) as any, fields);
          expect([await objectOf(plane), (await plans.of(again)).objects]).toEqual([undefined, []]);
        }

        const unreachable = await planeIn({});
        const { namespace, name } = unreachable;
        const asked = manifest(
          CONTROL_PLANE,
          { namespace, name, annotations: { [TRUSTED]: 'true' } },
          { spec: { iam: {} } },
        );
        expect((await plans.of(asked)).objects[0].error).toContain('There is no way to reach');
      } finally {
        plans.close();
      }
    });

    test.concurrent('the orphan annotation leaves no trust behind', async () => {
      const plane = await planeIn({ endpoint: tenants.add().url });
      await annotate(plane);
      await trusted(plane);
      await cluster.annotate(CONTROL_PLANE, plane, { [DELETION_POLICY]: 'orphan' });
      await cluster.remove(CONTROL_PLANE, plane);
      await eventually(async () => expect(await objectOf(plane)).toBeUndefined());
    });

    test.concurrent(
      'a namesake takes the issuer from a ControlPlane whose finalizer was removed by force',
      async () => {
        const tenant = tenants.add();
        const old = await planeIn({ endpoint: tenant.url });
        await annotate(old);
        await trusted(old);
        await runsEnd(worker, old);
        await sandbox.kube.patch(CONTROL_PLANE, old, { metadata: { finalizers: null } });
        await cluster.remove(CONTROL_PLANE, old);
        const plane = await createPlane(old.namespace!, { name: old.name, endpoint: tenant.url });
        await annotate(plane);
        await trusted(plane);
        expect([await objectOf(old), (await objectOf(plane)).spec.usernamePrefix]).toEqual([
          undefined,
          plane.prefix,
        ]);
      },
    );
  });
});
