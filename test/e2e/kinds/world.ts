// The provider module's planners and steps against a Zitadel, with no Temporal and no API server. A test makes each pass.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { planFor, plannerOf } from '../../../activities/core/observe.ts';
import { rotationEffects } from '../../../activities/core/rotation/effects.ts';
import { subjectActivities } from '../../../activities/core/subject.ts';
import { activities } from '../../../activities/provider/index.ts';
import { database } from '../../../sandbox/database/part.ts';
import { zitadel } from '../../../sandbox/zitadel/part.ts';
import { EVENT } from '../../../src/api/builtin.ts';
import { Problem } from '../../../src/api/problem.ts';
import { PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { definitions } from '../../../src/api/provider/module.ts';
import { ORGANIZATION } from '../../../src/api/provider/objects/organizations.ts';
import { typeOf } from '../../../src/api/resource.ts';
import { SUPERSEDED } from '../../../src/api/run.ts';
import { withInputs } from '../../../src/clients/kube/tracking.ts';
import { log } from '../../../src/clients/log.ts';
import { withSharedReads } from '../../../src/clients/shared-reads.ts';
import { Zitadel } from '../../../src/clients/zitadel/zitadel.ts';
import { condition } from '../../../src/plan/conditions.ts';
import { READY, mergeFindings } from '../../../src/plan/plan.ts';
import { purposeOf } from '../../../src/plan/purpose.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { MemoryKube } from '../../support/memory-kube.ts';
import { OwnServers } from '../../support/own-servers.ts';
import { sandbox } from '../../support/sandbox.ts';
import type { ZitadelAccess } from '../../support/zitadel.ts';

log.level = 'error';

export const isReal = !!process.env.ZITADEL_BIN;
export const kube: any = new MemoryKube();
/** For Secrets, ConfigMaps and annotations. */
export const cluster = new Cluster(kube);

const servers = new OwnServers();
const isShared = !!process.env.AUTHLOOM_TEST_SHARED_ZITADEL;
const module = activities({ kube, runs: { cluster: 'test' } } as any);
const { beginPass, writeStatus } = subjectActivities(kube, module.planners);

/** The variables of the Zitadel in use, such as ZITADEL_SYSTEM_USER. */
export const zitadelEnv = () => (isShared ? sandbox.env : servers.env);
export const asAdmin = (more: Partial<ZitadelAccess> = {}): ZitadelAccess => ({
  url: zitadelEnv().ZITADEL_URL!,
  token: readFileSync(zitadelEnv().ZITADEL_PAT_FILE!, 'utf8').trim(),
  ...more,
});

export function useZitadel() {
  beforeAll(async () => void (isShared || (await servers.start(database, zitadel))));
  afterAll(() => Promise.all([servers.close(), module.close!()]));
}

/** The product's gRPC calls, in order. `fate` can lose a reply, after the call has reached Zitadel. */
export const wire = {
  calls: [] as { method: string; reply?: any; error?: any }[],
  fate: (_method: string): Error | undefined => undefined,
};
const prototype: any = Zitadel.prototype;
const { send } = prototype;
prototype.send = async function (call: any, metadata: unknown) {
  const entry: any = { method: call.method.path.replace(/.*\//, '') };
  wire.calls.push(entry);
  entry.reply = await send
    .call(this, call, metadata)
    .catch((error: unknown) => Promise.reject((entry.error = error)));
  const lost = wire.fate(entry.method);
  if (lost) throw lost;
  return entry.reply;
};

export const isWrite = ({ method }: { method: string }) => !/^(Get|List|Is)[A-Z]/.test(method);

/** The writes that reach Zitadel during `work`. */
export async function writesDuring(work: () => Promise<unknown>) {
  const from = wire.calls.length;
  await work();
  return wire.calls
    .slice(from)
    .filter(isWrite)
    .map(({ method }) => method);
}

const rotation: any = rotationEffects(kube, module.planners);

/** Hears of each step of a rotation once it has run. What it throws, if that is no Problem, ends the run as a kill would. */
export const job = { after: (_step: string): unknown => undefined };

/** As the workflow rotateCredential does it. */
async function rotateCredential(ref: object, args: object) {
  async function run(step: string) {
    const result = await rotation[step](ref, args);
    await job.after(step);
    return result;
  }
  try {
    if ((await run('issueCredential')).later) return;
    await run('proveCredential');
    await run('storeCredential');
  } catch (error) {
    if (error instanceof Problem) await run('withdrawCredential');
    throw error;
  }
}

const effects: any = { ...module.effects, ...rotation, rotateCredential };

/** `told`: a condition tells its failure, which then leaves Ready alone. */
async function runStep(ref: object, { activity, args, changes, afterwards, failureCondition }: any) {
  try {
    const result = await effects[activity](ref, JSON.parse(JSON.stringify(args)), { ids: {}, changes });
    return { findings: mergeFindings(afterwards, result?.now) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const told = error.reason !== SUPERSEDED && failureCondition;
    const conditions = told ? { [told]: condition(false, error.reason, error.message) } : {};
    return { findings: { conditions }, error, told };
  }
}

const STATES: any = { retry: 'Retrying', wait: 'Waiting', stall: 'Stalled' };

export class Resource {
  constructor(
    readonly kind: any,
    readonly name: { name: string; namespace: string },
  ) {}

  object(): Promise<any> {
    return kube.get(this.kind, this.name);
  }

  /** `status.atProvider`. */
  async held() {
    return (await this.object()).status.atProvider;
  }

  async id(): Promise<string> {
    return (await this.held()).id;
  }

  /** Its connection Secret, without `attribute.` in the keys. */
  async secret(): Promise<Record<string, string>> {
    const { name } = (await this.object()).spec.writeConnectionSecretToRef;
    const values = Object.entries((await cluster.secret({ ...this.name, name })) ?? {});
    return Object.fromEntries(values.map(([key, value]) => [key.replace('attribute.', ''), value]));
  }

  async events(): Promise<string[]> {
    const all = await kube.list(EVENT, { namespace: this.name.namespace });
    return all
      .filter(({ involvedObject }: any) => involvedObject.name === this.name.name)
      .map(({ reason }: any) => reason);
  }

  /** A merge patch of `forProvider`. */
  async edit(forProvider: object, more: any = {}) {
    const edited = await kube.patch(this.kind, this.name, { ...more, spec: { ...more.spec, forProvider } });
    definitions.find(({ kind }) => kind === this.kind)!.spec.parse(edited.spec);
    return this;
  }

  async annotate(annotations: Record<string, string | null>) {
    await cluster.annotate(this.kind, this.name, annotations);
    return this;
  }

  async plan(purpose = 'apply') {
    const object = await this.object();
    return withSharedReads({ many: false }, () =>
      planFor(plannerOf(module.planners, typeOf(this.kind)), object, purpose),
    );
  }

  /** One pass, as the loop makes it. Gives its outcome, and its steps by the verbs in their names. */
  async pass(): Promise<{ state: string; reason: string; message: string; steps: string[] }> {
    const steps: string[] = [];
    for (;;) {
      const subject = await beginPass(typeOf(this.kind), this.name);
      if (!subject) return { state: 'Removed', reason: 'Removed', message: '', steps };
      const [purpose, inputs] = [purposeOf(this.kind, subject), {}];
      const plan = await withInputs(inputs, () => this.plan(purpose));
      let draft = mergeFindings(plan.now);
      const failed: any[] = [];
      for (const step of plan.steps ?? []) {
        const isHeldUp = ({ part, error }: any) => part === step.part || error.reason === SUPERSEDED;
        if (!step.revokes && failed.some(isHeldUp)) continue;
        steps.push(step.activity.replace(this.kind.key, ''));
        if (step.job) {
          await writeStatus(typeOf(this.kind), JSON.parse(JSON.stringify({ subject, draft, inputs })));
          draft = mergeFindings();
        }
        const { findings, ...failure } = await runStep(subject.ref, step);
        draft = mergeFindings(draft, findings);
        if (failure.error) failed.push({ part: step.part, ...failure });
      }
      if (failed.length === 0) draft = mergeFindings(draft, plan.afterwards);
      else plan.again = false;
      const problem: any = failed.find(({ told }) => !told)?.error ?? plan.problems?.[0];
      const state = problem
        ? STATES[problem.handling]
        : { apply: 'Ready', revoke: 'Paused' }[purpose as string];
      const { reason, message } = problem ?? plan.ready ?? READY;
      const outcome = { state: state ?? 'Removed', reason, message };
      const goesOn = (reason === SUPERSEDED || (plan.again && plan.steps?.length)) && steps.length < 10;
      await writeStatus(
        typeOf(this.kind),
        JSON.parse(JSON.stringify({ subject, outcome: goesOn ? undefined : outcome, draft, inputs })),
      );
      if (!goesOn) return { ...outcome, steps };
    }
  }

  /** Makes passes until one ends so. Gives the steps of all. A stall that was not asked for fails at once. */
  async until(expected: { state?: string; reason?: string }) {
    const steps: string[] = [];
    const last = await eventually(async () => {
      const outcome = await this.pass();
      steps.push(...outcome.steps);
      if (
        outcome.state !== 'Stalled' &&
        Object.entries(expected).some(([key, value]) => (outcome as any)[key] !== value)
      )
        throw new Error(JSON.stringify(outcome));
      return outcome;
    }).catch((error) =>
      Promise.reject(new Error(`${this.kind.key} after ${steps.slice(0, 6)}: ${error.message}`)),
    );
    expect({ [this.kind.key]: last }).toMatchObject({
      [this.kind.key]: { ...expected, message: last.message },
    });
    return { ...last, steps };
  }

  async ready() {
    return (await this.until({ state: 'Ready' })).steps;
  }

  async remove() {
    await kube.delete(this.kind, this.name);
    return (await this.until({ state: 'Removed' })).steps;
  }
}

export const credentialsOf = ({ url, token }: ZitadelAccess, login: object = { access_token: token }) =>
  JSON.stringify({ domain: new URL(url).hostname, port: new URL(url).port, insecure: true, ...login });

/** A namespace with the ProviderConfig `zitadel`, which its resources use. */
export class Team {
  readonly namespace = unique('team');

  static async with(credentials = credentialsOf(asAdmin())) {
    const team = new Team();
    const name = { name: 'zitadel', namespace: team.namespace };
    await cluster.putSecret(name, { credentials });
    await cluster.apply(PROVIDER_CONFIG, name, {
      spec: { credentials: { source: 'Secret', secretRef: { ...name, key: 'credentials' } } },
    });
    return team;
  }

  /** Applies a resource, and makes no pass. `more` is laid over the manifest. One with details gets a connection Secret. */
  async put(kind: any, forProvider: object, more: any = {}) {
    const name = { name: more.metadata?.name ?? unique(kind.kind.toLowerCase()), namespace: this.namespace };
    const given = {
      providerConfigRef: { kind: 'ProviderConfig', name: 'zitadel' },
      writeConnectionSecretToRef: kind.details && { name: name.name },
      forProvider,
      ...more.spec,
    };
    const spec: any = definitions.find((one) => one.kind === kind)!.spec.parse(given);
    // The schema drops a field that it does not know.
    expect(spec.forProvider).toMatchObject(JSON.parse(JSON.stringify(forProvider)));
    await cluster.apply(kind, { ...more.metadata, ...name }, { spec, status: more.status });
    return new Resource(kind, name);
  }

  /** Applies a resource and waits until it is Ready. */
  async make(kind: any, forProvider: object, more: any = {}) {
    const resource = await this.put(kind, forProvider, more);
    await resource.ready();
    return resource;
  }

  /** A new organization's ID. */
  async org() {
    return (await this.make(ORGANIZATION, { name: unique('Org') })).id();
  }

  /** Stores a value, and gives what a `…SecretRef` takes. */
  async secretRef(value: string) {
    const name = unique('input');
    await cluster.putSecret({ name, namespace: this.namespace }, { value });
    return { name, key: 'value' };
  }
}
