// Who still has a credential that a rotation has replaced, so that it cannot end yet.
import type { CredentialName } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG } from '../../api/provider/kinds.ts';
import { describe, pathOf } from '../../api/resource.ts';
import { someOf } from '../plan.ts';
import * as secrets from './bootstrap-secrets.ts';
import { actionFor } from './children.ts';
import { callerWith } from './identify.ts';
import type { Located, Observation } from './observation.ts';
import { readerSecretsIn, textsIn, untoldReadersIn } from './pat-readers.ts';
import { unreadiness, type ChildObject } from './readiness.ts';
import { deploymentsBehind } from './restarts.ts';
import { childrenOf } from './stages.ts';
import { textAt } from './values.ts';

/** Of each kind. Anyone may write such a reader, and each costs a read. */
const MOST_EXAMINED = 200;

interface Reader {
  who: string;
  secret: Located;
}

function providerConfigsIn(seen: Observation): Reader[] {
  return [CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG].flatMap((type) =>
    seen.list({ type, quiet: true }).flatMap(({ metadata, spec }) => {
      const name = textAt(spec, 'credentials.secretRef.name');
      const namespace = metadata.namespace ?? textAt(spec, 'credentials.secretRef.namespace');
      return name && namespace
        ? { who: describe(type, metadata), secret: { type: SECRET, name, namespace } }
        : [];
    }),
  );
}

function holdersOfOld(seen: Observation, name: CredentialName, readers: Reader[]): string[] {
  const retiring = secrets.retiringOf(seen, name);
  // A key is known by its ID, since a reader may have written its file in another form.
  const isOld = (word: string): boolean =>
    retiring.some(({ id, holder }) =>
      name === 'adminKey' ? word === id : secrets.fingerprintOf(word) === holder.fingerprint,
    );
  const isFar = ({ secret }: Reader): number =>
    Number(![seen.stack.home, seen.stack.namespace].includes(secret.namespace ?? ''));
  return readers
    .toSorted((a, b) => isFar(a) - isFar(b) || pathOf(a.secret).localeCompare(pathOf(b.secret)))
    .slice(0, MOST_EXAMINED)
    .filter(({ secret }) =>
      textsIn(seen.get<Secret>({ ...secret, quiet: true })).some((text) =>
        text.match(/[\w.-]{12,}/g)?.some(isOld),
      ),
    )
    .map(({ who }) => who);
}

/** The store first, since its readers follow it. */
function behindThePush(seen: Observation): string[] {
  const { stack } = seen;
  const unpushed = childrenOf(seen, 'push').filter((child) => {
    const found = seen.get<ChildObject>(child);
    return actionFor(stack, 'push', child, found) ?? unreadiness(child, found);
  });
  if (unpushed.length > 0)
    return unpushed.map((child) => `the store, through ${describe(child.type, child)}`);
  return [...untoldReadersIn(seen), ...holdersOfOld(seen, 'adminPat', readerSecretsIn(seen))];
}

export function awaitedFor(seen: Observation, name: CredentialName): string | undefined {
  const stored = secrets.storedIn(seen, name);
  // Nobody can get one that is lost or refused, and the rotation that mends it must not wait.
  if (!stored) return undefined;
  const fingerprint = secrets.fingerprintOf(stored.value);
  const isBack = secrets.retiringOf(seen, name).some(({ holder }) => holder.fingerprint === fingerprint);
  const behind = new Set([
    ...(isBack ? [`${secrets.describeSlot(seen.stack, name)}, which has the old one again`] : []),
    ...(name === 'adminPat' && seen.stack.push ? behindThePush(seen) : []),
    ...(name === 'loginPat' ? [] : holdersOfOld(seen, name, providerConfigsIn(seen))),
    ...deploymentsBehind(seen, name),
  ]);
  return behind.size > 0 && seen.userOf(callerWith(seen, name, stored.value))
    ? someOf([...behind])
    : undefined;
}
