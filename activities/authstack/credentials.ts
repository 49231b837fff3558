// A stack's admin PAT, admin key and login PAT, as the core rotates them.
import { CREDENTIALS, type CredentialName } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { rotationsOf } from '../../src/api/rotation.ts';
import { targetOf } from '../../src/clients/helm/target.ts';
import { unless } from '../../src/clients/kube/errors.ts';
import { unlessGone } from '../../src/clients/zitadel/errors.ts';
import { awaitedFor } from '../../src/plan/authstack/awaited.ts';
import { NOUNS, typeOfCredential } from '../../src/plan/authstack/bootstrap-secrets.ts';
import { adminIn, callerWith, timeOf } from '../../src/plan/authstack/identify.ts';
import type { Observation } from '../../src/plan/authstack/observation.ts';
import * as renewal from '../../src/plan/authstack/renewal.ts';
import { stackOf } from '../../src/plan/authstack/stack.ts';
import type { Credential, Issued } from '../core/rotation/credential.ts';
import { observe, type Clients } from './observe.ts';
import { CALLS, callAs } from './zitadel-users.ts';

const FIELD_MANAGER = 'authloom-rotation';

/** What a credential that is lost or refused leads to, and other trouble that must not let one expire. */
const MENDS = [
  ...['PatMissing', 'PatRefused', 'ReleaseNotReady', 'InstanceNotObserved', 'SmtpNotReady'],
  ...['PushSecretNotReady', 'ExternalSecretNotReady', 'UpgradeFailed', 'SenderMissing', 'SenderNotReady'],
];

function credential(clients: Clients, name: CredentialName): Credential<AuthStack> {
  const type = typeOfCredential(name);
  const ask = <T>(object: AuthStack, planner: (seen: Observation) => T): Promise<T> =>
    observe(clients, object, (seen) => (renewal.requireServed(seen), planner(seen)));
  const userOf = (object: AuthStack, { material: { value } }: Issued): Promise<string | undefined> =>
    ask(object, (seen) => (value ? seen.userOf(callerWith(seen, name, value)) : undefined));

  return {
    name,
    noun: NOUNS[name],
    system: 'Zitadel',
    outlives: true,
    needsNoConsent: true,
    mends: MENDS,

    async inUse(object) {
      const found = await ask(object, (seen) => renewal.inUseIn(seen, name));
      if (!found) return undefined;
      const { value = '', ...inUse } = found;
      const unaccounted = !value && renewal.reasonToSpare(stackOf(object), name, inUse) !== undefined;
      return { ...inUse, ...(unaccounted && { unaccounted }), material: { value } };
    },

    note: (object, _holder, { days }) => ask(object, (seen) => renewal.nextExpiryOf(seen, name, days)),

    noted: (object, holder, note) =>
      ask(object, (seen) =>
        seen
          .issuedTo(adminIn(seen), renewal.userFor(seen, name, holder), type)
          .flatMap(({ id, expiresAt }) => (expiresAt === Date.parse(note) ? id : [])),
      ),

    async issue(object, holder, note = '') {
      const [admin, userId] = await ask(
        object,
        (seen) => [adminIn(seen), renewal.userFor(seen, name, holder)] as const,
      );
      const { id, value } = await callAs(admin, (zitadel) =>
        CALLS[type].issue(zitadel, userId, new Date(note)),
      );
      return { id, material: { value }, expiresAt: timeOf(Date.parse(note)) };
    },

    works: async (object, issued) => (await userOf(object, issued)) !== undefined,

    async store(object, { id, holder, material: { value = '' }, expiresAt }) {
      const issuedAt = rotationsOf(object)[name]?.next?.since;
      const { secret, copies } = await ask(object, (seen) => {
        const facts = { id, userId: renewal.userFor(seen, name, holder), issuedAt, expiresAt };
        return {
          secret: renewal.secretWith(seen, name, value, facts),
          copies: renewal.patchesForCopies(seen, name, holder, { value, expiresAt }),
        };
      });
      const target = await targetOf(clients.kube, object.status?.site?.kubeconfig);
      await target.apply(SECRET, secret, FIELD_MANAGER);
      for (const { copy, patch } of copies) await unless('NotFound', target.patch(SECRET, copy, patch));
    },

    awaited: (object) => ask(object, (seen) => awaitedFor(seen, name)),

    async revoke(object, old) {
      if (renewal.reasonToSpare(stackOf(object), name, old)) return;
      const [admin, userId] = await ask(
        object,
        (seen) => [adminIn(seen), renewal.userFor(seen, name, old.holder)] as const,
      );
      await unlessGone(callAs(admin, (zitadel) => CALLS[type].remove(zitadel, userId, old.id)));
    },

    async isRefused(object, old) {
      if ((await userOf(object, old)) === undefined) return true;
      const reason = renewal.reasonToSpare(stackOf(object), name, old);
      if (reason) throw reason;
      return false;
    },
  };
}

export const stackCredentials = (clients: Clients): Credential<AuthStack>[] =>
  CREDENTIALS.map((name) => credential(clients, name));
