import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { CONFIG_MAP, SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import type { Container, PodTemplate, Source, Sources } from './types.ts';

/** A Secret, ConfigMap or key that a pod needs and that does not exist. */
export class MissingInput extends Error {}

export const isZitadel = ({ command, args = [] }: Container): boolean =>
  !command && ['init', 'setup', 'start', 'start-from-init', 'start-from-setup'].includes(args[0] ?? '');

/** A container's path on this machine. All the containers of a pod share one root. */
export const localPath = (root: string, path: string): string => join(root, normalize(`/${path}`));

/** What one pod reads from its namespace. */
export class Inputs {
  constructor(
    private readonly kube: Kube,
    private readonly namespace: string,
  ) {}

  async environment({ env = [], envFrom = [] }: Container): Promise<Record<string, string>> {
    const variables: Record<string, string> = {};
    for (const { prefix = '', secretRef, configMapRef } of envFrom) {
      const entries = await this.read({ secret: secretRef, configMap: configMapRef });
      for (const [key, value] of entries) variables[prefix + key] = value.toString();
    }
    for (const { name, value = '', valueFrom } of env) {
      const entries = await this.read({
        secret: valueFrom?.secretKeyRef,
        configMap: valueFrom?.configMapKeyRef,
      });
      variables[name] =
        entries[0]?.[1].toString() ??
        value.replace(/\$\((\w+)\)/g, (text, other: string) => variables[other] ?? text);
    }
    return variables;
  }

  async mount({ containers, volumes = [] }: PodTemplate['spec'], root: string): Promise<void> {
    const mounts = containers.flatMap(({ volumeMounts = [] }) => volumeMounts);
    mkdirSync(root, { recursive: true });
    for (const volume of volumes) {
      const sources = volume.projected?.sources ?? [volume];
      const files = (await Promise.all(sources.map((source) => this.read(source)))).flat();
      for (const { mountPath, subPath } of mounts.filter(({ name }) => name === volume.name)) {
        if (!subPath) mkdirSync(localPath(root, mountPath), { recursive: true });
        for (const [name, content] of files.filter(([name]) => !subPath || name === subPath)) {
          const file = localPath(root, subPath ? mountPath : join(mountPath, name));
          mkdirSync(dirname(file), { recursive: true });
          writeFileSync(file, content, { mode: 0o600 });
        }
      }
    }
  }

  /** The entries that a source selects, under the names that it gives them. */
  private async read({ secret, configMap }: Sources): Promise<[string, Buffer][]> {
    const source: Source | undefined = secret ?? configMap;
    if (!source) return [];
    const type = secret ? SECRET : CONFIG_MAP;
    const name = source.secretName ?? source.name ?? '';
    const object = await this.kube.get<Secret>(type, { name, namespace: this.namespace });
    if (!object && !source.optional) throw new MissingInput(`${type.kind.toLowerCase()} "${name}" not found`);
    const data = object?.data ?? {};
    const keys = source.key ? [source.key] : Object.keys(data);
    return (source.items ?? keys.map((key) => ({ key, path: key }))).flatMap(({ key, path }) => {
      const value = data[key];
      if (value !== undefined)
        return [[path, Buffer.from(value, secret ? 'base64' : 'utf8')] as [string, Buffer]];
      if (source.optional) return [];
      throw new MissingInput(`couldn't find key ${key} in ${type.kind} ${this.namespace}/${name}`);
    });
  }
}
