import { statePath, writePrivate } from '../../sandbox/folder.ts';
import { renderKubeconfig } from '../../sandbox/kubernetes/kubeconfig.ts';
import { CONFIG_MAP, EVENT, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } from '../../src/api/builtin.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { Cluster } from './cluster.ts';
import { eventually } from './eventually.ts';
import { cluster, sandbox } from './sandbox.ts';

const rules = [...MODULES.flatMap(kindsOf), SECRET, CONFIG_MAP, EVENT]
  .filter(({ namespaced }) => namespaced)
  .map(({ group, plural }) => ({ apiGroups: [group], resources: [plural], verbs: ['*'] }));

/** A tenant: it may write Authloom's kinds, Secrets and ConfigMaps in its own namespace, no status, and nothing else. */
export class Team extends Cluster {
  private constructor(
    readonly home: string,
    readonly kubeconfig: string,
  ) {
    super(Kube.load({ file: kubeconfig }));
  }

  static async create(prefix: string) {
    const namespace = await cluster.namespace(prefix);
    const member = { name: 'member', namespace };
    await cluster.apply(SERVICE_ACCOUNT, member);
    await cluster.apply(ROLE, member, { rules });
    await cluster.apply(ROLE_BINDING, member, {
      roleRef: { apiGroup: ROLE.group, kind: ROLE.kind, name: member.name },
      subjects: [{ kind: SERVICE_ACCOUNT.kind, ...member }],
    });
    const token = await sandbox.kubectl(['create', 'token', member.name, '-n', namespace]);
    const kubeconfig = renderKubeconfig(sandbox.dir, sandbox.kube.transport.server, token);
    const team = new Team(namespace, writePrivate(statePath(sandbox.dir, 'teams', namespace), kubeconfig));
    await eventually(() => team.kube.list(SECRET, { namespace }));
    return team;
  }

  /** An object in its namespace. */
  named(name: string) {
    return { name, namespace: this.home };
  }
}
