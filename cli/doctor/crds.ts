import { error, ok, warning, type Finding } from '../../activities/core/finding.ts';
import { CRD } from '../../src/api/builtin.ts';
import { crdOf, type OpenApiSchema } from '../../src/api/crd.ts';
import { crdNameOf, type Kind } from '../../src/api/kind.ts';
import { kindsOf, type Module } from '../../src/api/module.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';
import { forKinds } from '../cluster/objects.ts';
import { schemaIn } from '../input/admission.ts';

export interface Installed {
  kind: Kind;
  served: boolean;
  /** Absent also if the user may not read it. */
  crd?: KubeObject;
}

export const installedFor = (kube: Kube, module: Module): Promise<Installed[]> =>
  forKinds(kindsOf(module), async (kind) => {
    const crd = await kube.get(CRD, { name: crdNameOf(kind) }).catch((caught: unknown) => {
      if (!hasReason(caught, 'Forbidden')) throw caught;
      return 'hidden' as const;
    });
    if (crd !== 'hidden') return { kind, crd, served: !!crd && !!schemaIn(crd, kind.version) };
    return {
      kind,
      served: !!(await unlessUnserved(kube.list(kind, { labels: { 'authloom.io/none': '' } }))),
    };
  });

/** The fields of ours that the API server would drop under the installed schema. */
function droppedFields(ours: OpenApiSchema, installed: OpenApiSchema | undefined, path: string): string[] {
  if (!installed) return [path];
  if (installed['x-kubernetes-preserve-unknown-fields'] || installed.additionalProperties) return [];
  if (ours.items) return droppedFields(ours.items, installed.items, `${path}[]`);
  return Object.entries(ours.properties ?? {}).flatMap(([name, field]) =>
    droppedFields(field, installed.properties?.[name], path ? `${path}.${name}` : name),
  );
}

const CROSSPLANE_OWNERS = ['ProviderRevision', 'ManagedResourceDefinition'];

function adviceOn({ metadata: { labels, ownerReferences = [] } }: KubeObject, install: string): string {
  if (ownerReferences.some(({ kind }) => CROSSPLANE_OWNERS.includes(kind)))
    return "Crossplane's provider installed that schema: see docs/takeover.md.";
  return labels?.['app.kubernetes.io/part-of'] === 'authloom'
    ? `Upgrade with: ${install}`
    : 'Another project installed that schema: see docs/takeover.md.';
}

/** One finding for all the CRDs that have the same remedy. */
function outdated({ definitions }: Module, installed: Installed[], install: string): Finding[] {
  const byAdvice = new Map<string, { name: string; dropped: string[] }[]>();
  for (const definition of definitions) {
    const { kind } = definition;
    const { crd, served } = installed.find((one) => one.kind === kind) ?? {};
    if (!crd || !served) continue;
    const dropped = droppedFields(
      schemaIn(crdOf(definition), kind.version) ?? {},
      schemaIn(crd, kind.version),
      '',
    );
    const advice = adviceOn(crd, install);
    if (dropped.length > 0)
      byAdvice.set(advice, [...(byAdvice.get(advice) ?? []), { name: crdNameOf(kind), dropped }]);
  }
  return [...byAdvice].map(([advice, [first, ...others]]) => {
    const more =
      others.length > 0
        ? ` Fields are also missing from ${someOf(
            others.map(({ name }) => name),
            2,
          )}.`
        : '';
    return warning(`CRD ${first?.name} lacks ${someOf(first?.dropped ?? [])}.${more} ${advice}`);
  });
}

export function checkCrds(module: Module, installed: Installed[]): Finding[] {
  const install = `authloom crds --modules ${module.name} | kubectl apply --server-side -f -`;
  const missing = installed.flatMap(({ kind, served }) => (served ? [] : kind));
  const [foreign, own] = [missing.filter((kind) => kind.foreign), missing.filter((kind) => !kind.foreign)];

  const findings = foreign.map((kind) =>
    warning(
      `Module ${module.name} waits for CRD ${crdNameOf(kind)}. Install its controller, or switch the module off.`,
    ),
  );
  if (own.length > 0)
    findings.push(error(`Module ${module.name} lacks ${someOf(own.map(crdNameOf), 3)}. Run: ${install}`));
  findings.push(...outdated(module, installed, install));
  const caveat = installed.some(({ kind, crd }) => !crd && !kind.foreign)
    ? ' You may not read their fields.'
    : '';
  return findings.length > 0 ? findings : [ok(`Module ${module.name} has its CRDs.${caveat}`)];
}
