// The life that every kind goes through.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Status } from 'nice-grpc';
import { Connector } from '../../../activities/provider/connection.ts';
import { look, openSession } from '../../../activities/provider/managed/session.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import { EXTERNAL_NAME } from '../../../src/api/provider/kinds.ts';
import { namesInSpec } from '../../../src/api/provider/spec-names.ts';
import { recordedAddress } from '../../../src/plan/provider/managed/record.ts';
import { declaredOf, forProviderOf } from '../../../src/plan/provider/export-values.ts';
import { definitions } from '../../../src/api/provider/module.ts';
import { normal } from '../../../src/api/provider/values.ts';
import { differences } from '../../../src/plan/provider/managed/compare.ts';
import { eventually } from '../../support/eventually.ts';
import { Resource, Team, isReal, isWrite, kube, wire, writesDuring } from './world.ts';

export interface Life {
  /** Its `forProvider`. */
  spec: Record<string, any>;
  /** Merge patches of it, applied in turn. Together they change every field that can be changed. */
  changes?: Record<string, any>[];
  /** The fields that they cannot change, each with the reason. */
  unchanged?: Record<string, string>;
  /** A change of a fixed field. */
  fixed?: Record<string, any>;
  /** What a user sees of it, after the creation and after each change. */
  works?(resource: Resource): Promise<unknown>;
  /** What a user sees once it is deleted. It is given the last `atProvider` and connection Secret. */
  gone?(held: any, secret: Record<string, string>): Promise<unknown>;
}

export const LIVED = new Set<string>();

const connector = new Connector(kube);
export const closeLives = () => connector.pool.close();

/** The kind's calls, by which a test does what a person would do in Zitadel's console. */
export async function byHand(resource: Resource) {
  const { kind } = resource;
  const object = await resource.object();
  const session = await openSession({ kube, connector, cluster: 'test', inUse: () => true }, kind, object);
  const at = recordedAddress(kind, object, { instanceId: session.account.instanceId })!;
  return { ...session, at, look: () => look(session, at) };
}

async function expectSettled(resource: Resource) {
  const { status } = await resource.object();
  let pass;
  expect(await writesDuring(async () => (pass = await resource.pass()))).toEqual([]);
  expect(pass).toMatchObject({ state: 'Ready', steps: [] });
  expect((await resource.object()).status.atProvider.id).toEqual(status.atProvider.id);
}

/** Changes each field, puts the old values back by hand, and has the change made again. */
async function changeAndDrift(resource: Resource, { changes = [], works }: Life) {
  for (const change of changes) {
    const before = (await (await byHand(resource)).look())!;
    await resource.edit(change);
    expect({ change, steps: await resource.ready() }).toEqual({
      change,
      steps: expect.arrayContaining([expect.stringMatching(/update|create/)]),
    });
    await expectSettled(resource);
    await works?.(resource);

    const { calls, zitadel, at, look } = await byHand(resource);
    const found = (await look())!;
    const isShown = (name: string) =>
      resource.kind.fields[name] && !resource.kind.fields[name].unread && name in before.values;
    const changed = Object.keys(change).filter(
      (name) => isShown(name) && JSON.stringify(before.values[name]) !== JSON.stringify(found.values[name]),
    );
    if (change !== changes[0] || changed.length === 0) continue;
    await calls.update!(zitadel, { ...before.values, ...at }, { found, changed });
    await eventually(async () => expect((await resource.plan()).steps).not.toEqual([]));
    await resource.ready();
    await expectSettled(resource);
  }
}

/** A second resource says so, and harms nothing when it is deleted. */
async function meetNamesake(resource: Resource, team: Team) {
  const { calls } = await byHand(resource);
  if (!calls.unique && !resource.kind.externalName) return;
  const second = await team.put(resource.kind, (await resource.object()).spec.forProvider);
  const writes = await writesDuring(async () => {
    // A list by name may trail the last change.
    await eventually(async () =>
      expect((await second.plan()).problems).toMatchObject([{ reason: 'AlreadyExists' }]),
    );
    await second.until({ reason: 'AlreadyExists' });
    await second.remove();
  });
  expect(writes).toEqual([]);
}

/** As if Crossplane had served it: only the ID and the parents are in status, and the Secret has none of our marks. */
async function takeOverFromCrossplane(resource: Resource) {
  const { kind, name } = resource;
  const { status } = await resource.object();
  const ours = { zitadel: null, references: null, connectionSecret: null };
  await kube.patch(kind, name, {
    metadata: { annotations: { 'authloom.io/sent': null, 'authloom.io/observed': null } },
    status: ours,
  });
  const secret = await kube.get(SECRET, name);
  const data = { 'attribute.issuer': null, 'attribute.credentials': null };
  const theirs = secret && (await kube.patch(SECRET, name, { metadata: { annotations: null }, data }));
  await expectSettled(resource);
  expect(await kube.get(SECRET, name)).toEqual(theirs);
  expect((await resource.object()).status.zitadel).toEqual(status.zitadel);
}

async function loseSecret(resource: Resource, { works }: Life) {
  const before = resource.kind.details && (await resource.secret());
  if (!before) return;
  await kube.delete(SECRET, resource.name);
  await resource.ready();
  expect(Object.keys(await resource.secret())).toEqual(
    expect.arrayContaining(Object.keys(before).filter((key) => !/^initial|totp/.test(key))),
  );
  await expectSettled(resource);
  await works?.(resource);
}

/** One that takes it over by its external name writes nothing, and leaves it when it is deleted. */
async function passOn(resource: Resource, team: Team) {
  const { spec, status } = await resource.object();
  await (await resource.annotate({ [DELETION_POLICY]: 'orphan' })).remove();
  const named = (annotations: object) => ({
    metadata: { annotations: { [EXTERNAL_NAME]: status.atProvider.id, ...annotations } },
  });
  const readable = Object.entries<any>(resource.kind.fields)
    .filter(([, field]) => field.unread)
    .map(([name, field]) => [namesInSpec(name, field).value, undefined]);
  const visit = async () => {
    const more = { ...named({}), spec: { writeConnectionSecretToRef: undefined } };
    await (
      await team.make(resource.kind, { ...spec.forProvider, ...Object.fromEntries(readable) }, more)
    ).remove();
  };
  expect(await writesDuring(visit)).toEqual([]);
  const owner = await team.make(resource.kind, spec.forProvider, {
    ...named({ 'authloom.io/adopt': 'true' }),
    spec: { writeConnectionSecretToRef: spec.writeConnectionSecretToRef },
  });
  return owner;
}

async function expectListed(resource: Resource) {
  const { calls, zitadel, at, kind, look } = await byHand(resource);
  if (!calls.list) return;
  // What an export would say of it is admitted, and asks for no change.
  const { values: found } = (await look())!;
  const { values = {}, obstacles } = declaredOf({ kind, at, values: found });
  const forProvider = forProviderOf(kind, values, () => undefined);
  const { spec } = definitions.find((one) => one.kind === kind)!;
  expect([...obstacles].filter(([name]) => kind.fields[name].type !== 'file')).toEqual([]);
  expect(spec.parse({ forProvider })).toMatchObject({ forProvider });
  expect(differences(kind.fields, normal(kind.fields, forProvider), { ...at, ...found })).toEqual([]);
  const isIt = (item: any) =>
    Object.entries(at).every(
      ([name, value]) => !(name in item) || (name === 'id' && kind.externalName) || item[name] === value,
    );
  const parent = Object.fromEntries(Object.entries(at).filter(([name]) => kind.fields[name]?.to));
  await eventually(async () => expect((await calls.list!.all(zitadel, parent)).filter(isIt)).not.toEqual([]));
}

/** Zitadel's own answers, which the stand-in must give too. Values are masked: only which fields came back is kept. */
async function expectRecordedReplies(resource: Resource, creation: typeof wire.calls) {
  const { calls, zitadel, at, look, kind } = await byHand(resource);
  const told = (entries: typeof wire.calls) =>
    entries.map(({ method, reply, error }) =>
      error
        ? `${method}: ${Status[error.code]} ${error.id ?? ''}`.trim()
        : `${method}: ${Object.keys(reply)
            .filter((key) => /id$|secret|token|key/i.test(key) && reply[key])
            .sort()}`.trim(),
    );
  const during = async (work: () => Promise<unknown> | undefined) => {
    const from = wire.calls.length;
    await work()?.catch(() => undefined);
    return wire.calls.slice(from);
  };
  const found = (await look())!;
  const whole = { ...found.values, ...at };
  const shown = Object.keys(found.values).filter((name) => kind.fields[name] && !kind.fields[name].fixed);
  const mayRepeat = kind.externalName || (calls.choosesId && calls.unique);
  const replies: any = {
    create: told(creation.filter(isWrite)),
    equalUpdate: told(
      (await during(() => calls.update?.(zitadel, whole, { found, changed: shown }))).filter(isWrite),
    ),
    duplicate: told(
      mayRepeat
        ? (await during(() => calls.create(zitadel, { ...whole, id: `${Date.now()}12345` }))).filter(isWrite)
        : [],
    ),
    delete: told((await during(() => calls.delete?.(zitadel, whole))).filter(isWrite)),
  };
  if (calls.delete && !kind.setting) await eventually(async () => expect(await look()).toBeUndefined());
  replies.missing = told(await during(look));
  const file = `test/e2e/kinds/replies/${kind.key}.json`;
  if (isReal && process.env.AUTHLOOM_TEST_RECORD)
    writeFileSync(file, `${JSON.stringify(replies, null, 2)}\n`);
  expect(replies).toEqual(JSON.parse(readFileSync(file, 'utf8')));
}

async function deleteByHand(resource: Resource) {
  const { calls, zitadel, at, look, kind } = await byHand(resource);
  await calls.delete?.(zitadel, { ...(await look())!.values, ...at });
  if (calls.delete && !kind.setting) await eventually(async () => expect(await look()).toBeUndefined());
}

function expectEveryFieldChanged({ fields }: any, { changes = [], unchanged = {} }: Life) {
  const touched = new Set([...changes.flatMap(Object.keys), ...Object.keys(unchanged)]);
  const left = Object.entries<any>(fields).filter(([name, field]) => {
    const { value, lookups } = namesInSpec(name, field);
    const names = [name, value, ...lookups.flatMap(({ ref, selector }) => [ref, selector])];
    return !field.fixed && !field.atCreation && !field.ignored && !names.some((one) => touched.has(one));
  });
  expect(left.map(([name]) => name)).toEqual([]);
}

/** `recorded`: the stand-in is held to real Zitadel's replies for it. `as` gives other credentials than the admin's. */
export function life(
  kind: any,
  setUp: (team: Team) => Promise<Life>,
  { recorded = false, as }: { recorded?: boolean; as?: () => string | Promise<string> } = {},
) {
  LIVED.add(kind.key);
  test(`${kind.key} lives its life`, async () => {
    const team = await Team.with(await as?.());
    const given = await setUp(team);
    expectEveryFieldChanged(kind, given);

    const from = wire.calls.length;
    let resource = await team.make(kind, given.spec);
    const creation = wire.calls.slice(from);
    await expectSettled(resource);
    await given.works?.(resource);
    if (recorded) await expectRecordedReplies(resource, creation);
    else await deleteByHand(resource);
    await resource.ready();
    await expectSettled(resource);
    await given.works?.(resource);

    await changeAndDrift(resource, given);
    if (given.fixed) {
      const { forProvider } = (await resource.object()).spec;
      await resource.edit(given.fixed);
      expect(await writesDuring(() => resource.until({ reason: 'FixedFieldChanged' }))).toEqual([]);
      await resource.edit(
        Object.fromEntries(Object.keys(given.fixed).map((name) => [name, forProvider[name] ?? null])),
      );
      await expectSettled(resource);
    }
    await meetNamesake(resource, team);
    await expectListed(resource);
    await takeOverFromCrossplane(resource);
    await loseSecret(resource, given);
    resource = await passOn(resource, team);
    await given.works?.(resource);

    const { calls, look, zitadel, at } = await byHand(resource);
    const stays = !calls.delete || (kind.setting && (await calls.indispensable?.(zitadel, at)));
    const [held, secret] = [await resource.held(), kind.details ? await resource.secret() : {}];
    expect(await resource.remove()).toEqual(stays ? [] : ['delete']);
    if (calls.delete && !kind.setting) expect(await look()).toBeUndefined();
    await given.gone?.(held, secret);
  });
}
