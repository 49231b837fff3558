import { expect, test } from '@jest/globals';
import { definitions } from '../../../src/api/provider/module.ts';
import { describeWithUpstream, missingFromOurs, upstreamDocuments } from '../../support/upstream.ts';

describeWithUpstream("upstream's", () => {
  test.each(definitions)('$kind.kind has no field that ours refuses', (definition) => {
    const { group, plural } = definition.kind;
    expect(missingFromOurs(definition, `authstack/crds/${group}_${plural}.yaml`)).toEqual([]);
  });

  test.each(['trusted-domain', 'instance-selector', 'consumer-providerconfig'])(
    'example %s loses no field',
    (example) => {
      const specs = upstreamDocuments(`authstack/examples/${example}.yaml`).flatMap(({ kind, spec }) =>
        definitions
          .filter((definition) => definition.kind.kind === kind)
          .map((definition) => [definition.spec.parse(spec), spec]),
      );
      expect(specs).not.toEqual([]);
      for (const [parsed, written] of specs) expect(parsed).toMatchObject(written);
    },
  );
});
