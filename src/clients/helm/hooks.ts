// What Helm leaves undone with a chart's hooks.
import type { Revision } from '../../api/authstack/release.ts';
import { CONFIG_MAP, JOB, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } from '../../api/builtin.ts';
import type { Release } from './helm.ts';
import { objectsIn } from './records.ts';

/** The chart keeps Zitadel's settings in hooks, which a rollback leaves as the failed upgrade wrote them. */
export async function restoreSettings({ kube, namespace }: Release, { hooks }: Revision): Promise<void> {
  for (const object of hooks.flatMap(({ manifest }) => objectsIn(manifest))) {
    const type = [CONFIG_MAP, SECRET].find(({ kind }) => kind === object.kind);
    if (type && object.metadata.annotations?.['helm.sh/hook']?.includes('upgrade'))
      await kube.apply(type, { ...object, metadata: { ...object.metadata, namespace } });
  }
}

/** Helm never removes hooks. A Secret among them may be the masterkey, and stays. */
export async function removeHooks({ kube, namespace }: Release, revisions: Revision[]): Promise<void> {
  const hooks = new Map(
    revisions.flatMap(({ hooks }) => hooks.map((hook) => [`${hook.kind}/${hook.name}`, hook])),
  );
  for (const { kind, name } of hooks.values()) {
    const type = [JOB, CONFIG_MAP, ROLE_BINDING, ROLE, SERVICE_ACCOUNT].find((one) => one.kind === kind);
    if (type) await kube.delete(type, { name, namespace });
  }
}
