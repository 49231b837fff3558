import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { crdOf } from '../../src/api/crd.ts';
import type { Definition } from '../../src/api/schema.ts';

/** Other projects' schemas and examples. They are no part of this one, so their tests are skipped without them. */
export const UPSTREAM = resolve('../shared/upstream');
export const describeWithUpstream = existsSync(UPSTREAM) ? describe : describe.skip;

export const upstreamDocuments = (path: string): any[] =>
  parseAllDocuments(readFileSync(resolve(UPSTREAM, path), 'utf8'))
    .map((document) => document.toJS())
    .filter(Boolean);

function gaps(theirs: any, ours: any, path: string): string[] {
  if (!ours) return [`${path} is missing`];
  if (ours['x-kubernetes-preserve-unknown-fields'] && !ours.properties) return [];
  if (theirs.type && theirs.type !== ours.type) return [`${path} is ${ours.type}, not ${theirs.type}`];
  const inSpec = path.startsWith('.spec');
  return [
    ...(theirs.enum ?? [])
      .filter((value: unknown) => ours.enum && !ours.enum.includes(value))
      .map((value: unknown) => `${path} refuses ${value}`),
    ...(ours.required ?? [])
      .filter((field: string) => inSpec && !theirs.required?.includes(field))
      .map((field: string) => `${path}.${field} is newly required`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([field, schema]) =>
      gaps(schema, ours.properties?.[field], `${path}.${field}`),
    ),
    ...(theirs.items ? gaps(theirs.items, ours.items, `${path}[]`) : []),
  ];
}

/** What upstream's CRD or XRD accepts and ours does not. */
export function missingFromOurs(definition: Definition, upstreamFile: string): string[] {
  const schemaOf = (crd: any) =>
    crd.spec.versions.find(({ name }: any) => name === definition.kind.version).schema.openAPIV3Schema;
  return gaps(schemaOf(upstreamDocuments(upstreamFile)[0]), schemaOf(crdOf(definition)), '');
}
