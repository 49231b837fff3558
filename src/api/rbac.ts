import { CLUSTER_ROLE, CRD, EVENT, NAMESPACE } from './builtin.ts';
import { crdNameOf } from './kind.ts';
import { kindsOf, type Module } from './module.ts';
import { manifest, type Manifest } from './resource.ts';

export interface PolicyRule {
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
  verbs: string[];
}

/** One rule for the resources of a group that have the same verbs. */
function merged(rules: PolicyRule[]): PolicyRule[] {
  const all = new Map<string, PolicyRule>();
  for (const { apiGroups, resources = [], verbs } of rules) {
    const key = JSON.stringify([apiGroups, verbs]);
    all.set(key, { apiGroups, resources: [...(all.get(key)?.resources ?? []), ...resources], verbs });
  }
  const groups = [...new Set(rules.map(({ apiGroups }) => String(apiGroups)))];
  return groups.flatMap((group) => [...all.values()].filter(({ apiGroups }) => String(apiGroups) === group));
}

/** The least that a worker needs to run this module by itself. */
export function rulesFor(module: Module): PolicyRule[] {
  const kinds = kindsOf(module);
  const grants: Module['access'] = [
    { to: [...kinds, ...module.watches], verbs: ['get', 'list', 'watch'] },
    { to: kinds, verbs: ['patch'] },
    { to: kinds, verbs: ['patch'], subresource: 'status' },
    { to: [EVENT], verbs: ['create'] },
    ...module.access,
  ];

  const rules = new Map<string, PolicyRule>();
  for (const { to, verbs, subresource } of grants) {
    for (const { group, plural } of to) {
      const name = subresource ? `${plural}/${subresource}` : plural;
      const rule = rules.get(`${group}/${name}`) ?? { apiGroups: [group], resources: [name], verbs: [] };
      rules.set(`${group}/${name}`, { ...rule, verbs: [...new Set([...rule.verbs, ...verbs])].sort() });
    }
  }

  // The UID of kube-system is the cluster's default name.
  const clusterName = {
    apiGroups: [''],
    resources: [NAMESPACE.plural],
    resourceNames: ['kube-system'],
    verbs: ['get'],
  };
  // An object that goes with its CRD is orphaned.
  const ownCrds = {
    apiGroups: [CRD.group],
    resources: [CRD.plural],
    resourceNames: module.definitions.map(({ kind }) => crdNameOf(kind)),
    verbs: ['get'],
  };
  const urls = module.urls ? [{ nonResourceURLs: module.urls, verbs: ['get'] }] : [];
  return [...merged([...rules.values()]), clusterName, ownCrds, ...urls];
}

export const clusterRoleOf = (module: Module): Manifest =>
  manifest(CLUSTER_ROLE, { name: `authloom-${module.name}` }, { rules: rulesFor(module) });
