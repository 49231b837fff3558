import { error, ok, warning, type Finding } from '../../activities/core/finding.ts';
import { CRD } from '../../src/api/builtin.ts';
import { crdOf, type OpenApiSchema } from '../../src/api/crd.ts';
import { crdNameOf, type Kind } from '../../src/api/kind.ts';
import { kindsOf, type Module } from '../../src/api/module.ts';
import type { Definition } from '../../src/api/schema.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';
import { schemaIn } from '../input/admission.ts';

/** The fields of ours that the API server would drop under the installed schema. */
function droppedFields(ours: OpenApiSchema, installed: OpenApiSchema | undefined, path: string): string[] {
  if (!installed) return [path];
  if (installed['x-kubernetes-preserve-unknown-fields'] || installed.additionalProperties) return [];
  if (ours.items) return droppedFields(ours.items, installed.items, `${path}[]`);
  return Object.entries(ours.properties ?? {}).flatMap(([name, field]) =>
    droppedFields(field, installed.properties?.[name], path ? `${path}.${name}` : name),
  );
}

async function outdated(kube: Kube, definition: Definition, install: string): Promise<Finding[]> {
  const { kind } = definition;
  const crd = await kube.get(CRD, { name: crdNameOf(kind) });
  const ours = schemaIn(crdOf(definition), kind.version) ?? {};
  const dropped = crd ? droppedFields(ours, schemaIn(crd, kind.version), '') : [];
  if (dropped.length === 0) return [];
  const isOurs = crd?.metadata.labels?.['app.kubernetes.io/part-of'] === 'authloom';
  const advice = isOurs ? `Upgrade it: ${install}` : "It is another project's: see docs/takeover.md.";
  return [warning(`CRD ${crdNameOf(kind)} lacks ${someOf(dropped)}. ${advice}`)];
}

export async function checkCrds(kube: Kube, module: Module): Promise<Finding[]> {
  const install = `authloom crds --modules ${module.name} | kubectl apply --server-side -f -`;
  const missing: Kind[] = [];
  for (const kind of kindsOf(module))
    if (!(await unlessUnserved(kube.list(kind, { labels: { 'authloom.io/none': '' } })))) missing.push(kind);
  const [foreign, own] = [missing.filter((kind) => kind.foreign), missing.filter((kind) => !kind.foreign)];

  const findings = foreign.map((kind) =>
    warning(
      `Module ${module.name} waits for CRD ${crdNameOf(kind)}. Install its controller, or switch the module off.`,
    ),
  );
  if (own.length > 0)
    findings.push(error(`Module ${module.name} lacks ${someOf(own.map(crdNameOf))}. Run: ${install}`));
  try {
    findings.push(
      ...(await Promise.all(module.definitions.map((one) => outdated(kube, one, install)))).flat(),
    );
  } catch (caught) {
    if (!hasReason(caught, 'Forbidden')) throw caught;
    if (findings.length === 0)
      return [ok(`Module ${module.name} has its CRDs. You may not read their fields.`)];
  }
  return findings.length > 0 ? findings : [ok(`Module ${module.name} has its CRDs.`)];
}
