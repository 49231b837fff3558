import { expect } from '@jest/globals';
import type { Sandbox } from '../../../sandbox/index.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { ACCOUNT, ACCOUNT_ID, USER } from '../../../src/api/nats/kinds.ts';
import { OIDC_APP, ORGANIZATION, PROJECT } from '../../../src/api/zitadel/kinds.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { accountsOn, natsAt } from './nats.ts';
import { accessTo, zitadelAt } from './zitadel.ts';

/** A namespace of OIDCApps in one project, and of as many NATS Users in one account. */
export class Load {
  readonly namespace = unique('load');
  readonly cluster: Cluster;
  readonly names: string[] = [];

  constructor(readonly site: Sandbox) {
    this.cluster = new Cluster(site.kube);
  }

  at(name: string) {
    return { name, namespace: this.namespace };
  }

  async start() {
    const { cluster, namespace: name } = this;
    await cluster.apply(NAMESPACE, { name });
    await cluster.apply(ORGANIZATION, { name }, { spec: { displayName: name } });
    await cluster.apply(PROJECT, { name }, { spec: { organizationRef: name } });
    await cluster.apply(ACCOUNT, this.at('shop'), {
      spec: { natsClusterRef: natsAt(this.site, 'alpha').ref },
    });
    await Promise.all([cluster.ready(PROJECT, { name }), cluster.ready(ACCOUNT, this.at('shop'))]);
    return this;
  }

  /** It keeps trying, as a GitOps controller would while the API server is away. */
  async put(name: string, { app = {}, user = {} } = {}) {
    if (!this.names.includes(name)) this.names.push(name);
    const usual = { type: 'confidential', authMethod: 'basic', redirectUris: ['https://a.example/cb'] };
    const spec = { project: this.namespace, secretRef: { name }, ...usual, ...app };
    await eventually(() => this.cluster.apply(OIDC_APP, this.at(name), { spec }));
    await eventually(() =>
      this.cluster.apply(USER, this.at(name), { spec: { accountName: 'shop', ...user } }),
    );
  }

  async grow(count: number) {
    await Promise.all(Array.from({ length: count }, () => this.put(unique('client'))));
  }

  async apps() {
    const { orgId, projectId } = (await this.cluster.ready(PROJECT, { name: this.namespace })).status;
    return (await zitadelAt(accessTo(this.site)).management(orgId).listApps({ projectId })).result;
  }

  async creds(name: string) {
    return (await this.cluster.secret(this.at(`${name}-nats-user-creds`)))!['user.creds']!;
  }

  /** Everything is Ready, there is one of each, and every credential works. */
  async prove(system: 'alpha' | 'beta' = 'alpha') {
    const [server, zitadel] = [natsAt(this.site, system), zitadelAt(accessTo(this.site))];
    for (const name of this.names)
      for (const kind of [OIDC_APP, USER]) await this.cluster.ready(kind, this.at(name));
    await eventually(async () => {
      expect((await this.apps()).map(({ name }) => name).sort()).toEqual([...this.names].sort());
      expect(await accountsOn(server, this.namespace)).toEqual([`${this.namespace}/shop`]);
      for (const name of this.names) {
        const secret = await this.cluster.secret(this.at(name));
        const works = [await zitadel.clientSecretWorks(secret), await server.admits(await this.creds(name))];
        expect([name, ...works]).toEqual([name, true, true]);
      }
    }, 30_000);
  }

  async secrets() {
    const secrets = await this.site.kube.list<any>(SECRET, { namespace: this.namespace });
    return Object.fromEntries(secrets.map(({ metadata, data }) => [`Secret ${metadata.name}`, data]));
  }

  /** The IDs and the Secrets' contents. */
  async identity() {
    return Object.fromEntries([
      ['account', (await this.cluster.get(ACCOUNT, this.at('shop'))).metadata.labels[ACCOUNT_ID]],
      ...(await this.apps()).map(({ name, id }) => [`app ${name}`, id]),
      ...Object.entries(await this.secrets()),
    ]);
  }
}
