import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { SECOND_FACTORS, loginSettings, planLoginPolicy } from '../../../src/plan/zitadel/login.ts';
import { isOlder } from '../../../src/plan/zitadel/ownership.ts';
import type { Handler } from '../handler.ts';
import { readLogin, setLinked, setSecondFactor, writeLogin } from '../login.ts';
import { overruledBy, peersOf } from '../policy.ts';
import { referenced } from '../references.ts';

export const loginPolicy: Handler<LoginPolicy> = {
  kind: LOGIN_POLICY,

  async observe(session, object) {
    const [winner] = await peersOf(session, LOGIN_POLICY, (peer) => isOlder(peer, object));
    if (winner) throw overruledBy(LOGIN_POLICY, winner);
    const providers = new Map<string, string>();
    for (const name of object.spec.idpProviders ?? []) {
      const { idpId = '' } = await referenced(session, IDENTITY_PROVIDER, { name }, 'idpId');
      providers.set(idpId, name);
    }
    return planLoginPolicy(object, providers, await readLogin(session));
  },

  // The instance always has a login policy, so it stays as it was last set.
  holdsAnything: () => false,
  remains: async () => ({ steps: [] }),

  steps: {
    updateLoginPolicy: (session, object) => writeLogin(session, loginSettings(object)),
    linkIdentityProvider: (session, _object, { ids }) => setLinked(session, ids, true),
    unlinkIdentityProvider: (session, _object, { ids }) => setLinked(session, ids, false),
    addSecondFactor: (session, _object, { item = '' }) =>
      setSecondFactor(session, SECOND_FACTORS.indexOf(item), true),
    removeSecondFactor: (session, _object, { item = '' }) =>
      setSecondFactor(session, SECOND_FACTORS.indexOf(item), false),
  },
};
