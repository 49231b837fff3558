import { expect, test } from '@jest/globals';
import { natsModule, natsSettings } from '../../../src/api/nats/module.ts';
import { parseSettings } from '../../../worker/settings.ts';
import { describeWithUpstream, missingFromOurs } from '../../support/upstream.ts';

describeWithUpstream("nauth's CRDs", () => {
  const shared = natsModule.definitions.filter(({ kind }) => !kind.kind.startsWith('System'));
  test.each(shared.map((definition) => [definition.kind.plural, definition] as const))(
    'accept nothing that ours for %s refuses',
    (plural, definition) => {
      expect(missingFromOurs(definition, `nats/crds/nauth.io_${plural}.yaml`)).toEqual([]);
    },
  );
});

test("reads nauth's variables", () => {
  const env = {
    NATS_CLUSTER_REF: 'nats/main',
    NATS_CLUSTER_REF_OPTIONAL: 'true',
    NATS_URL: 'nats://nats:4222',
  };
  expect(parseSettings(natsSettings, {}, env)).toEqual({
    natsClusterRef: 'nats/main',
    natsClusterRefOptional: true,
    natsUrl: 'nats://nats:4222',
  });
});

test.each(['main', 'nats/', 'a/b/c'])('does not start with NATS_CLUSTER_REF=%s', (ref) => {
  expect(() => parseSettings(natsSettings, {}, { NATS_CLUSTER_REF: ref })).toThrow('NAMESPACE/NAME');
});
