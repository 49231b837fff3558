import { randomUUID } from 'node:crypto';
import { CRD } from '../../src/api/builtin.ts';
import { canonical, matches, objectKey, traceOf } from '../../src/api/fingerprint.ts';
import { retry } from '../../src/api/problem.ts';
import { typeOf } from '../../src/api/resource.ts';

const isMap = (value: any) => typeof value === 'object' && value !== null && !Array.isArray(value);
const copy = (value: any) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

function merged(current: any, patch: any): any {
  if (!isMap(patch)) return patch;
  const result = { ...(isMap(current) && current) };
  const entries = Object.entries(patch).map(([key, value]) => [key, merged(result[key], value)]);
  return Object.fromEntries(
    Object.entries({ ...result, ...Object.fromEntries(entries) }).filter(([, value]) => value !== null),
  );
}

/** A stand-in for an API server, for planners and steps that run with no worker. It has finalizers, and collects what is owned. */
export class MemoryKube {
  private readonly objects = new Map<string, any>();
  private version = 0;

  async get(type: any, name: any) {
    return type === CRD ? { metadata: name } : copy(this.objects.get(objectKey(type, name)));
  }

  async list(type: any, query = {}) {
    const ofType = [...this.objects]
      .filter(([key]) => key.startsWith(`${typeOf(type)}/`))
      .map(([, object]) => object);
    return copy(ofType.filter((object) => matches(traceOf(type, object), type.namespaced ? query : {})));
  }

  async create(type: any, object: any) {
    if (this.objects.has(objectKey(type, object.metadata))) throw retry('WriteConflict', 'It exists.');
    const born = {
      uid: randomUUID(),
      creationTimestamp: new Date().toISOString(),
      generation: object.spec && 1,
    };
    return this.store(type, merged(copy(object), { metadata: born }));
  }

  async patch(type: any, name: any, patch: any) {
    const current = this.objects.get(objectKey(type, name));
    if (!current) throw retry('NotFound', `There is no ${objectKey(type, name)}.`);
    if (
      (patch.metadata?.resourceVersion ?? current.metadata.resourceVersion) !==
      current.metadata.resourceVersion
    )
      throw retry('WriteConflict', 'It has changed.');
    const next = merged(copy(current), copy(patch));
    if (canonical(next.spec) !== canonical(current.spec)) next.metadata.generation++;
    return this.store(type, next);
  }

  async apply(type: any, object: any) {
    return (await this.get(type, object.metadata))
      ? this.patch(type, object.metadata, object)
      : this.create(type, object);
  }

  async delete(type: any, name: any) {
    if (await this.get(type, name))
      await this.patch(type, name, { metadata: { deletionTimestamp: new Date().toISOString() } });
  }

  private store(type: any, object: any) {
    const { metadata } = object;
    metadata.resourceVersion = String(++this.version);
    this.objects.set(objectKey(type, metadata), object);
    if (metadata.deletionTimestamp && !metadata.finalizers?.length) {
      for (const [key, { metadata: other }] of this.objects)
        if (other.uid === metadata.uid || other.ownerReferences?.some(({ uid }: any) => uid === metadata.uid))
          this.objects.delete(key);
    }
    return copy(object);
  }
}
