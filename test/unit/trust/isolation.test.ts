// Nothing here connects to anything but this file's own loopback server.
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { patchCrd, prefixFieldOf } from '../../../activities/trust/crd.ts';
import { FOR_KEYS, IN_PLANS, whileWanted } from '../../../activities/trust/wanted.ts';
import { certificateFiles, createCertificates } from '../../../sandbox/certificates.ts';
import { controlPlaneCrd } from '../../../sandbox/trust/control-plane.ts';
import { retry, stall } from '../../../src/api/problem.ts';
import { TRUSTED } from '../../../src/api/trust/kinds.ts';
import { SHARE } from '../../../src/clients/servers.ts';
import { inStep } from '../../../src/clients/step.ts';
import { fileStore } from '../../../src/clients/trust/config-store.ts';
import { probeIssuer } from '../../../src/clients/trust/issuer.ts';
import { isVerdict } from '../../../src/plan/trust/present.ts';
import { DISCOVERY, serveTenants, type Tenant } from '../../e2e/trust/tenants.ts';
import { eventually } from '../../support/eventually.ts';

const dir = mkdtempSync(join(tmpdir(), 'authloom-isolation-'));
let tenants: Awaited<ReturnType<typeof serveTenants>>;

beforeAll(async () => {
  await createCertificates(dir);
  tenants = await serveTenants(dir);
});
afterAll(() => {
  tenants.close();
  rmSync(dir, { recursive: true });
});

const asStep = <T>(work: () => T, { signal } = new AbortController()) =>
  inStep(
    { workflowId: 'plane', signal: () => signal, report: () => undefined, wake: async () => undefined },
    work,
  );

function probe({ url }: Tenant, attempt?: AbortController): Promise<any> {
  const policy = { guard: { allowedNetworks: ['127.0.0.1/32'] }, domains: [] };
  const ca = readFileSync(certificateFiles(dir).caFile, 'utf8');
  return asStep(() => probeIssuer(url, [ca], policy), attempt).catch((error) => error);
}

test('an issuer that is down gives a wait that counts against it, and not against its neighbour', async () => {
  const [down, neighbour] = [tenants.add(), tenants.add()];
  down.goDown();
  const problem = await eventually(async () => {
    const failure = await probe(down);
    expect(failure).toMatchObject({ handling: 'wait', reason: 'IssuerNotReachable' });
    return failure;
  });
  expect(isVerdict(problem)).toBe(true);
  expect(await probe(neighbour)).toMatchObject({ issuerURL: neighbour.url });
});

test('a full share is no verdict, and an attempt that is over ends its calls', async () => {
  const [slow, attempt] = [tenants.add(), new AbortController()];
  slow.hangs = true;
  const hanging = Array.from({ length: SHARE }, () => probe(slow, attempt));
  const problem = await probe(slow);
  expect([problem.handling, isVerdict(problem)]).toEqual(['wait', false]);
  attempt.abort(retry('StepInterrupted', 'Too late.'));
  for (const call of hanging) expect(await call).toMatchObject({ reason: 'StepInterrupted' });
});

test.each([
  ['30', 30_000],
  ['1', 10_000],
])('Retry-After: %s gives a wait of %i ms, which a revocation can end', async (seconds, pollMs) => {
  const tenant = tenants.add();
  tenant.faults[DISCOVERY] = (response) => response.writeHead(429, { 'retry-after': seconds }).end();
  expect(await probe(tenant)).toMatchObject({
    handling: 'wait',
    reason: 'IssuerNotReachable',
    pollMs,
  });
});

test('an attempt that is over does not write the file', async () => {
  const folder = mkdtempSync(join(dir, 'config-'));
  const [file, attempt] = [join(folder, 'file'), new AbortController()];
  writeFileSync(file, 'revoked');
  const { overwrite } = await fileStore(file).read();
  const writing = asStep(() => overwrite('granted'), attempt);
  attempt.abort(retry('StepInterrupted', 'Too late.'));
  await expect(writing).rejects.toMatchObject({ reason: 'StepInterrupted' });
  expect([readFileSync(file, 'utf8'), readdirSync(folder)]).toEqual(['revoked', ['file']]);
});

function plane() {
  const metadata = { name: 'plane', namespace: 'ws', uid: '1', annotations: { [TRUSTED]: 'true' } };
  return { metadata, kube: { get: async () => ({ metadata }) } as any };
}

test('a call that never ends gives way once trust is no longer asked for', async () => {
  const { metadata, kube } = plane();
  expect(await whileWanted(kube, metadata, async () => 'answered')).toBe('answered');
  const hanging = () => new Promise(() => (metadata.annotations[TRUSTED] = 'false'));
  await expect(whileWanted(kube, metadata, hanging)).rejects.toMatchObject({ reason: 'Superseded' });
});

test("all tenants' servers together get a bounded share, beyond which there is no verdict, and keys are still read", async () => {
  const { metadata, kube } = plane();
  let answer!: (value: string) => void;
  const answered = new Promise<string>((resolve) => (answer = resolve));
  const ask = () => whileWanted(kube, metadata, () => answered, IN_PLANS);
  const calls = Array.from({ length: IN_PLANS.pools[0].executionSlots }, ask);
  const problem: any = await ask().catch((error) => error);
  expect([problem.handling, isVerdict(problem)]).toEqual(['wait', false]);
  expect(await whileWanted(kube, metadata, async () => 'keys', FOR_KEYS)).toBe('keys');
  answer('answered');
  await Promise.all(calls);
  expect(await ask()).toBe('answered');
});

test.each([
  [retry('KubernetesUnavailable', 'Not now.'), 'patchable'],
  [retry('Refused', 'A policy forbids it.'), 'pruned'],
  [stall('Rejected', 'It is invalid.'), 'pruned'],
])(
  'a patch of the CRD that fails with %j stalls no check, and leaves the field %s',
  async (problem, field) => {
    const crd = { ...controlPlaneCrd(), metadata: { resourceVersion: problem.reason } };
    const kube = { get: async () => crd, send: () => Promise.reject(problem) };
    const services: any = { kube, server: { mayPatch: async () => true } };
    await expect(patchCrd(services)).rejects.toMatchObject({ handling: 'retry' });
    expect(await prefixFieldOf(services)).toBe(field);
  },
);
