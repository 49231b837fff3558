import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { validate } from 'dockerfile-utils';
import { execa } from 'execa';
import { BUNDLES } from '../../../sandbox/programs/catalog.ts';
import { findProgram } from '../../../sandbox/programs/find.ts';
import { SANDBOX_SETTINGS } from '../../../sandbox/zitadel/program.ts';
import { MODULES } from '../../../src/api/modules.ts';
import { moduleSettings, temporalSettings } from '../../../cli/options.ts';
import { parseSettings, variableOf, workerSettings } from '../../../worker/settings.ts';

const dockerfile = readFileSync('Dockerfile', 'utf8');

test('the GitHub workflows pass actionlint', async () => {
  const files = ['ci', 'release'].map((name) => `.github/workflows/${name}.yaml`);
  expect(await execa(await findProgram('actionlint'), files, { reject: false })).toMatchObject({
    stdout: '',
    exitCode: 0,
  });
});

test('the Dockerfile passes its linter, and installs the Helm that the tests use', () => {
  expect(validate(dockerfile)).toEqual([]);
  expect(BUNDLES.base.packages).toContain(`kubernetes-helm=${/helm-v([\d.]+)-/.exec(dockerfile)![1]}`);
});

test('the Compose file is valid, pinned and on loopback, and its settings exist', async () => {
  const { stdout } = await execa(await findProgram('docker-compose'), ['config', '--format', 'json']);
  const { services } = JSON.parse(stdout);
  for (const { image, build, ports = [] } of Object.values<any>(services)) {
    if (!build) expect(image).toMatch(/:v?\d+\.\d+/);
    for (const port of ports) expect(port.host_ip).toBe('127.0.0.1');
  }

  const schemas = [
    workerSettings,
    moduleSettings,
    temporalSettings,
    ...MODULES.map(({ settings }) => settings),
  ];
  const { environment } = services.worker;
  for (const schema of schemas) parseSettings(schema, {}, environment);
  const known = schemas.flatMap(({ shape }) => Object.keys(shape).map(variableOf));
  expect(
    Object.keys(environment).filter((name) => name.startsWith('AUTHLOOM_') && !known.includes(name)),
  ).toEqual([]);

  const outsideCalls = Object.entries(SANDBOX_SETTINGS).filter(([name]) =>
    /IDENTIFICATION|SERVICEPING/.test(name),
  );
  expect(services.zitadel.environment).toMatchObject(Object.fromEntries(outsideCalls));
  expect(services.zitadel.environment.ZITADEL_MASTERKEY).toHaveLength(32);
});
