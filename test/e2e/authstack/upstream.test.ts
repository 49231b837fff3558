import { expect, test } from '@jest/globals';
import { definition } from '../../../src/api/authstack/schema.ts';
import { checkStack } from '../../../src/plan/authstack/checks.ts';
import { stackOf } from '../../../src/plan/authstack/stack.ts';
import { helmValues } from '../../../src/plan/authstack/values.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeWithUpstream, missingFromOurs, upstreamDocuments } from '../../support/upstream.ts';

describeWithUpstream("the Crossplane composition's", () => {
  test('fields are all accepted', () => {
    expect(missingFromOurs(definition, 'authstack/crds/authstack.xrd.yaml')).toEqual([]);
  });

  test.each(['minimal', 'standard', 'local-generated', 'with-instance', 'with-smtp'])(
    'example %s is admitted, and its values render',
    async (example) => {
      const [object] = upstreamDocuments(`authstack/examples/${example}.yaml`);
      const input = JSON.stringify({ ...object, metadata: { ...object.metadata, namespace: 'default' } });
      const admitted = await sandbox.kubectl(
        ['create', '--dry-run=server', '--validate=strict', '-ojson', '-f-'],
        { input },
      );
      const stack = stackOf(JSON.parse(admitted));
      checkStack(stack);
      const template = [
        'template',
        stack.release,
        sandbox.env.AUTHLOOM_CHART!,
        '-f-',
        '--skip-schema-validation',
        '--kube-version=1.34.0',
      ];
      const rendered = await sandbox.helm(template, { input: JSON.stringify(helmValues(stack)) });
      expect(rendered).toContain(`ExternalDomain: ${object.spec.domain}`);
      expect(rendered).toContain(stack.patSecret);
    },
  );
});
