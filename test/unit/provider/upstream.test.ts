import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readManifests } from '../../../cli/input/read.ts';
import { MANAGED_KINDS } from '../../../src/api/provider/objects/index.ts';
import { definitions } from '../../../src/api/provider/module.ts';
import {
  UPSTREAM,
  describeWithUpstream,
  missingFromOurs,
  upstreamDocuments,
} from '../../support/upstream.ts';

describeWithUpstream("upstream's", () => {
  const isRow = ({ kind }: any) => MANAGED_KINDS.includes(kind);
  const fileOf = ({ kind: { group, plural } }: any) => `${group}_${plural}.yaml`;

  test('provider has no kind that ours lacks or calls otherwise, and no field', () => {
    const files = readdirSync(join(UPSTREAM, 'provider/crds')).filter(
      (file) => !file.endsWith('usages.yaml'),
    );
    expect(files.length).toBeGreaterThan(100);
    const gaps = files.flatMap((file) => {
      const ours = definitions.find((definition) => fileOf(definition) === file);
      const { names } = upstreamDocuments(`provider/crds/${file}`)[0].spec;
      const found =
        ours && ours.kind.kind === names.kind
          ? missingFromOurs(ours, `provider/crds/${file}`)
          : ['no such kind'];
      return found.map((gap) => `${file}: ${gap}`);
    });
    expect(gaps).toEqual([]);
  });

  test("provider's examples are all valid", async () => {
    const { entries, complaints } = await readManifests([join(UPSTREAM, 'provider/examples')]);
    expect(complaints).toEqual([]);
    expect(new Set(entries.flatMap(({ definition }) => definition ?? [])).size).toBe(106);
  });

  test.each(definitions.filter((definition) => !isRow(definition)))(
    '$kind.kind has no field that ours refuses',
    (definition) => {
      expect(missingFromOurs(definition, `authstack/crds/${fileOf(definition)}`)).toEqual([]);
    },
  );

  test.each(['trusted-domain', 'instance-selector', 'consumer-providerconfig'])(
    'example %s loses no field',
    (example) => {
      const specs = upstreamDocuments(`authstack/examples/${example}.yaml`).flatMap(
        ({ apiVersion, kind, spec }) =>
          definitions
            .filter(
              (definition) => definition.kind.kind === kind && apiVersion.startsWith(definition.kind.group),
            )
            .map((definition) => [definition.spec.parse(spec), spec]),
      );
      expect(specs).not.toEqual([]);
      for (const [parsed, written] of specs) expect(parsed).toMatchObject(written);
    },
  );
});
