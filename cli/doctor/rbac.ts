import PQueue from 'p-queue';
import { error, ok, type Finding } from '../../activities/core/finding.ts';
import type { Module } from '../../src/api/module.ts';
import { clusterRoleOf, rulesFor, type PolicyRule } from '../../src/api/rbac.ts';
import { manifest, pathOf, resource, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';

interface Right {
  label: string;
  attributes: object;
}

function rightsOf(rule: PolicyRule): Right[] {
  const { verbs, apiGroups: [group] = [], resources = [], resourceNames: [name] = [] } = rule;
  return verbs.flatMap((verb) => [
    ...resources.map((path) => {
      const [plural, subresource] = path.split('/');
      const resourceAttributes = { verb, group, resource: plural, subresource, name };
      return { label: `${verb} ${group ? `${path}.${group}` : path}`, attributes: { resourceAttributes } };
    }),
    ...(rule.nonResourceURLs ?? []).map((path) => ({
      label: `${verb} ${path}`,
      attributes: { nonResourceAttributes: { verb, path } },
    })),
  ]);
}

async function allowed(kube: Kube, attributes: object, account?: Name): Promise<boolean> {
  const kind = account ? 'SubjectAccessReview' : 'SelfSubjectAccessReview';
  const type = resource('authorization.k8s.io/v1', kind, { namespaced: false });
  const subject = account && {
    user: `system:serviceaccount:${account.namespace}:${account.name}`,
    groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${account.namespace}`],
  };
  const { status } = await kube.create(
    type,
    manifest(type, { name: '' }, { spec: { ...attributes, ...subject } }),
  );
  return (status as { allowed?: boolean }).allowed === true;
}

/** Asks the API server about every right in the module's ClusterRole, for the account or else for the caller. */
export async function checkRbac(kube: Kube, module: Module, account?: Name): Promise<Finding[]> {
  // For an administrator, one question spares hundreds.
  const hasAll = await allowed(
    kube,
    { resourceAttributes: { verb: '*', group: '*', resource: '*' } },
    account,
  );
  const rights = rulesFor(module)
    .filter((rule) => !hasAll || rule.nonResourceURLs)
    .flatMap(rightsOf);
  const answers = await new PQueue({ concurrency: 8 }).addAll(
    rights.map((right) => () => allowed(kube, right.attributes, account)),
  );
  const denied = rights.filter((_right, at) => !answers[at]).map(({ label }) => label);
  const who = account ? `ServiceAccount ${pathOf(account)}` : 'The current user';
  if (denied.length === 0) return [ok(`${who} has the rights of module ${module.name}.`)];
  return [
    error(
      `${who} may not ${someOf(denied, 5)}. Run: authloom rbac --modules ${module.name} | kubectl apply -f -, ` +
        `and bind ClusterRole ${clusterRoleOf(module).metadata.name} to it.`,
    ),
  ];
}
