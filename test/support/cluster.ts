import { randomBytes } from 'node:crypto';
import { expect } from '@jest/globals';
import { EVENT, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { fingerprintOf } from '../../src/api/fingerprint.ts';
import { RECONCILE_AT, type Kind } from '../../src/api/kind.ts';
import { conditionOf, manifest, type Name, type Resource } from '../../src/api/resource.ts';
import { recordOf } from '../../src/api/record.ts';
import { RECORD, type State } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { eventually } from './eventually.ts';

export const unique = (prefix: string) => `${prefix}-${randomBytes(3).toString('hex')}`;

/** What tests do with a cluster, as a user would with kubectl. */
export class Cluster {
  constructor(readonly kube: Kube) {}

  async namespace(prefix: string) {
    const name = unique(prefix);
    await this.apply(NAMESPACE, { name });
    return name;
  }

  apply(type: Resource, metadata: any, fields: object = {}): Promise<any> {
    return this.kube.apply(type, manifest(type, metadata, fields), 'test');
  }

  get(type: Resource, name: Name): Promise<any> {
    return this.kube.get(type, name);
  }

  annotate(type: Resource, name: Name, annotations: Record<string, string | null>) {
    return this.kube.patch(type, name, { metadata: { annotations } });
  }

  putSecret(name: Name, values: Record<string, string>) {
    const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
    return this.apply(
      SECRET,
      { name: name.name, namespace: name.namespace },
      { data: Object.fromEntries(data) },
    );
  }

  /** The Secret's values as text, or undefined if there is no such Secret. */
  async secret(name: Name): Promise<Record<string, string> | undefined> {
    const found = await this.get(SECRET, name);
    const values = Object.entries<string>(found?.data ?? {}).map(([key, value]) => [
      key,
      Buffer.from(value, 'base64').toString(),
    ]);
    return found && Object.fromEntries(values);
  }

  /** Waits until a pass over the object as it is now has ended in this state, and gives the object. */
  reaches(kind: Kind, name: Name, state: State, reason?: string): Promise<any> {
    return eventually(async () => {
      const object = await this.get(kind, name);
      const record = object && recordOf(object);
      if (
        record?.state === state &&
        (!reason || record.reason === reason) &&
        record.self === fingerprintOf(kind, object)
      ) {
        return object;
      }
      const seen = JSON.stringify(
        { state: record?.state, reason: record?.reason, conditions: object?.status?.conditions },
        null,
        1,
      );
      throw new Error(`${kind.kind} ${name.name} is not ${state} ${reason ?? ''}: ${seen}`);
    });
  }

  ready(kind: Kind, name: Name) {
    return this.reaches(kind, name, 'Ready');
  }

  /** As `reaches`, for a pass of the released worker, whose record today's code takes for out of date. */
  reachesReleased(kind: Kind, name: Name, state: State = 'Ready'): Promise<any> {
    return eventually(async () => {
      const object = await this.get(kind, name);
      const record = JSON.parse(object.metadata.annotations?.[RECORD] ?? '{}');
      expect({ ...record, conditions: object.status?.conditions }).toMatchObject({
        state,
        self: fingerprintOf(kind, object),
      });
      return object;
    });
  }

  /** Waits for a condition with these fields, and gives it. */
  condition(type: Resource, name: Name, conditionType: string, fields: object) {
    return eventually(async () => {
      const found = conditionOf(await this.get(type, name), conditionType);
      expect(found).toMatchObject(fields as any);
      return found!;
    });
  }

  /** Asks for a pass and waits for it to end. */
  async reconcile(kind: Kind, name: Name, state: State = 'Ready') {
    await this.annotate(kind, name, { [RECONCILE_AT]: unique(new Date().toISOString()) });
    return this.reaches(kind, name, state);
  }

  /** The Events about objects of this name. */
  async events({ name, namespace = 'default' }: Name) {
    const events = await this.kube.list<any>(EVENT, { namespace });
    return events.filter(({ involvedObject }) => involvedObject.name === name);
  }

  gone(type: Resource, name: Name) {
    return eventually(async () => {
      const object = await this.get(type, name);
      if (object)
        throw new Error(
          `${type.kind} ${name.name} is still there: ${JSON.stringify([object.metadata.finalizers, object.status], null, 1)}`,
        );
    });
  }

  async remove(type: Resource, name: Name) {
    await this.kube.delete(type, { name: name.name, namespace: name.namespace });
    await this.gone(type, name);
  }
}
