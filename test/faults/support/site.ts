import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { database } from '../../../sandbox/database/part.ts';
import { statePath } from '../../../sandbox/folder.ts';
import type { Sandbox } from '../../../sandbox/index.ts';
import { applyManifests } from '../../../sandbox/kubernetes/apply.ts';
import { etcd, kubernetes } from '../../../sandbox/kubernetes/parts.ts';
import { Mailbox } from '../../../sandbox/mail/mailbox.ts';
import { mailpit } from '../../../sandbox/mail/parts.ts';
import { nats } from '../../../sandbox/nats/part.ts';
import type { Context, Part } from '../../../sandbox/part.ts';
import { temporal } from '../../../sandbox/temporal/part.ts';
import { authenticationFile, controlPlaneCrd } from '../../../sandbox/trust/control-plane.ts';
import { crds } from '../../../sandbox/worker/parts.ts';
import { zitadel } from '../../../sandbox/zitadel/part.ts';
import { CONTROL_PLANE_CRD } from '../../../src/api/trust/kinds.ts';
import { OwnServers } from '../../support/own-servers.ts';
import { sandbox } from '../../support/sandbox.ts';

const NO_ISSUERS = 'apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: []\n';

/** An API server, Temporal, Zitadel, Mailpit and two NATS systems that a test may kill and wipe. */
export class OwnSite {
  private readonly servers = new OwnServers();
  readonly dir = this.servers.dir;
  /** The sandbox's interface, over these servers. */
  readonly site: Sandbox = Object.create(sandbox, {
    dir: { value: this.dir },
    clients: { value: {} },
    apply: { value: (manifests: any) => this.apply(manifests) },
    mail: { value: new Mailbox(this.dir) },
    env: { get: () => ({ ...this.servers.env, PATH: sandbox.env.PATH }) },
  });

  async start() {
    await Promise.all([this.startCluster(), this.startParts(database, mailpit)]);
    await Promise.all([this.startParts(nats), this.startParts(zitadel)]);
  }

  /** Only the API server and Temporal. `authentication` is more text for the server's file. */
  async startCluster(authentication = '') {
    mkdirSync(join(this.dir, 'logs'));
    symlinkSync(statePath(sandbox.dir, 'tls'), statePath(this.dir, 'tls'));
    writeFileSync(authenticationFile(this.dir), NO_ISSUERS + authentication);
    await Promise.all([this.startParts(etcd, kubernetes), this.startParts(temporal)]);
    await Promise.all([this.startParts(crds), this.apply([controlPlaneCrd()])]);
    const patch = ['--type=json', '--patch-file=deploy/trust/controlplane-crd-patch.json'];
    await this.site.kubectl(['patch', 'crd', CONTROL_PLANE_CRD.name, ...patch]);
    await this.site.kubectl(['apply', '-f', 'deploy/trust/mirror-reader-role.yaml']);
  }

  /** What the trust module needs to serve this API server. */
  get trustSettings() {
    const { AUTHLOOM_TRUST_ALLOWED_NETWORKS, AUTHLOOM_TRUST_CA_FILE } = sandbox.env as any;
    const AUTHLOOM_TRUST_REGISTRAR = `file:${authenticationFile(this.dir)}`;
    return {
      AUTHLOOM_TRUST_ALLOWED_NETWORKS,
      AUTHLOOM_TRUST_CA_FILE,
      AUTHLOOM_TRUST_REGISTRAR,
    };
  }

  async crash(name: string, meanwhile: () => unknown = () => undefined) {
    await sandbox.processes.stop(`${basename(this.dir)}-${name}`, 'SIGKILL');
    await meanwhile();
    await this.servers.restart(name);
  }

  wipeTemporal() {
    const database = statePath(this.dir, 'temporal', 'temporal.db');
    return this.crash('temporal', () => {
      rmSync(database);
      for (const suffix of ['-wal', '-shm']) rmSync(database + suffix, { force: true });
    });
  }

  close() {
    return this.servers.close();
  }

  private startParts(...parts: Part[]) {
    return this.servers.start(...parts.map((part) => this.here(part)));
  }

  /** The part puts its objects into this API server, which reads a file of trusted issuers. */
  private here(part: Part): Part {
    const trusting = `--authentication-config=${authenticationFile(this.dir)}`;
    const start = (context: Context) =>
      part.start({
        ...context,
        apply: this.apply,
        run: (spec) =>
          context.run(spec.name === 'apiserver' ? { ...spec, args: [...spec.args!, trusting] } : spec),
      });
    return { ...part, start };
  }

  private readonly apply: Context['apply'] = (manifests) => applyManifests(this.site.kube, manifests);
}
