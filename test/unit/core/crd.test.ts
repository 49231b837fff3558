import { expect, test } from '@jest/globals';
import { crdOf } from '../../../src/api/crd.ts';
import { USER } from '../../../src/api/nats/kinds.ts';
import { natsModule } from '../../../src/api/nats/module.ts';

test("a status takes the empty values that nauth writes, and the spec's checks stay", () => {
  const crd: any = crdOf(natsModule.definitions.find(({ kind }) => kind === USER)!);
  const { spec, status } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
  expect(spec.properties.accountName).toMatchObject({ minLength: 1 });
  expect(JSON.stringify(status.properties.claims)).not.toMatch(/"(minLength|pattern|required)"/);
  expect(status.properties.conditions.items.required).toEqual(['type']);
});
