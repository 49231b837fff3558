import { error, ok, warning, type Finding } from '../../activities/core/finding.ts';
import type { Module } from '../../src/api/module.ts';
import { describe, pathOf, type KubeObject } from '../../src/api/resource.ts';
import { FIELD_MANAGER, type Kube } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';
import { listObjects } from '../cluster/objects.ts';
import { labelOf } from '../cluster/targets.ts';
import type { Installed } from './crds.ts';

export type Deployment = KubeObject<{
  replicas?: number;
  template: { spec: { serviceAccountName?: string; containers: { image?: string }[] } };
}>;

/** The images of the controllers that the modules replace. */
const REPLACED: Record<string, RegExp> = {
  provider: /\/provider-(upjet-)?zitadel[:@]/,
  zitadel: /\/zitadel-operator(\/[\w-]+)?[:@]/,
  nats: /\/nauth(-operator)?[:@]/,
};

/** Whoever else has written the object's status, unless Authloom has written it since. */
function otherWriters({ metadata: { managedFields = [] } }: KubeObject): string[] {
  const ours = managedFields.filter(({ manager }) => manager === FIELD_MANAGER).map(({ time = '' }) => time);
  return managedFields
    .filter(({ manager, subresource }) => subresource === 'status' && manager !== FIELD_MANAGER)
    .filter(({ time = '' }) => ours.every((written) => written <= time))
    .map(({ manager }) => manager);
}

/** `deployments` is undefined if the user may not list them. */
export async function checkOtherControllers(
  kube: Kube,
  module: Module,
  installed: Installed[],
  deployments?: Deployment[],
): Promise<Finding[]> {
  const advice = `Follow docs/takeover.md, or switch module ${module.name} off.`;
  const kinds = module.definitions.map(({ kind }) => kind);
  const findings: Finding[] = [];

  for (const { metadata, spec } of deployments ?? []) {
    const isReplaced = spec.template.spec.containers.some(({ image = '' }) =>
      REPLACED[module.name]?.test(`/${image}`),
    );
    if (isReplaced && spec.replicas !== 0)
      findings.push(error(`Deployment ${pathOf(metadata)} serves the same kinds. ${advice}`));
  }
  for (const { kind, crd } of installed.filter(({ kind }) => !kind.foreign)) {
    const owner = crd?.metadata.ownerReferences?.find((one) => one.kind === 'CompositeResourceDefinition');
    if (owner) findings.push(error(`Crossplane composes ${kind.kind} through ${owner.name}. ${advice}`));
  }

  const written = new Map<string, string[]>();
  for (const { kind, object } of (await listObjects(kube, kinds)).found) {
    for (const manager of otherWriters(object))
      written.set(manager, [
        ...(written.get(manager) ?? []),
        describe({ kind: labelOf(kind) }, object.metadata),
      ]);
  }
  for (const [manager, objects] of written)
    findings.push(warning(`"${manager}" was the last to write the status of ${someOf(objects)}. ${advice}`));

  const caveat = deployments ? '' : ' You may not list Deployments, so only status writers were looked for.';
  return findings.length > 0
    ? findings
    : [ok(`No other controller was found for module ${module.name}.${caveat}`)];
}
