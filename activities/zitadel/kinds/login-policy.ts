import { adopts } from '../../../src/api/kind.ts';
import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { IdentityProvider, LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import {
  SECOND_FACTORS,
  loginLosses,
  loginSettings,
  planLoginPolicy,
} from '../../../src/plan/zitadel/login.ts';
import { isOlder } from '../../../src/plan/zitadel/ownership.ts';
import { overruledBy, setsDefault } from '../../../src/plan/zitadel/policy.ts';
import { combine } from '../../../src/plan/zitadel/step.ts';
import { requireNothingLost } from '../../../src/plan/zitadel/takeover.ts';
import type { Handler } from '../handler.ts';
import { readLogin, setLinked, setSecondFactor, writeLogin } from '../login.ts';
import { peersOf } from '../policy.ts';
import { referenced } from '../references.ts';
import type { Session } from '../session.ts';

/** The name of each wanted provider by its ID. */
async function providersOf(session: Session, { spec }: LoginPolicy): Promise<Map<string, string>> {
  const providers = new Map<string, string>();
  for (const name of spec.idpProviders ?? []) {
    const { idpId = '' } = await referenced(session, IDENTITY_PROVIDER, { name }, 'idpId');
    providers.set(idpId, name);
  }
  return providers;
}

export const loginPolicy: Handler<LoginPolicy> = {
  kind: LOGIN_POLICY,

  async observe(session, object) {
    const [winner] = await peersOf(session, LOGIN_POLICY, (peer) => isOlder(peer, object));
    if (winner) return overruledBy(LOGIN_POLICY, object, winner);
    const [wanted, seen] = [await providersOf(session, object), await readLogin(session)];
    if (!setsDefault(object) && !adopts(object)) {
      const providers = await untracked(() => session.kube.list<IdentityProvider>(IDENTITY_PROVIDER));
      requireNothingLost(
        'the login policy',
        loginLosses(object, { idpIds: [...wanted.keys()], providers }, seen),
      );
    }
    return combine(planLoginPolicy(object, wanted, seen), { status: { origin: 'Adopted' } });
  },

  recognises: async (session, object) =>
    planLoginPolicy(object, await providersOf(session, object), await readLogin(session)).steps.length === 0,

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
