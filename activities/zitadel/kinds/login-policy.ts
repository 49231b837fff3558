import type { Plan } from '../../../src/api/plan.ts';
import { IDENTITY_PROVIDER, LOGIN_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { IdentityProvider, LoginPolicy } from '../../../src/api/zitadel/schema.ts';
import { isOlder } from '../../../src/plan/ownership.ts';
import { combine, orBlocked } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/login.ts';
import { overruledBy } from '../../../src/plan/zitadel/policy.ts';
import type { Handler } from '../handler.ts';
import { readLogin, setLinked, setSecondFactor, writeLogin } from '../login.ts';
import type { Session } from '../session.ts';

/** The name of each wanted provider by its ID, and a problem for each that has none. */
async function providersOf(session: Session, policy: LoginPolicy): Promise<[Map<string, string>, Plan]> {
  const providers = new Map<string, string>();
  const resolve = async (name: string): Promise<Plan> => {
    providers.set(await session.idOf(IDENTITY_PROVIDER, name), name);
    return {};
  };
  const missing: Plan[] = [];
  for (const name of policy.spec.idpProviders ?? []) missing.push(await orBlocked(() => resolve(name)));
  return [providers, combine(...missing)];
}

export const loginPolicy: Handler<LoginPolicy> = {
  kind: LOGIN_POLICY,

  async observe(session, object) {
    const [winner] = await session.peers(LOGIN_POLICY, (peer) => isOlder(peer, object));
    if (winner) return overruledBy(object, winner);
    const [[wanted, missing], seen] = [await providersOf(session, object), await readLogin(session)];
    if (missing.problems?.length) return missing;
    const providers = await session.all<IdentityProvider>(IDENTITY_PROVIDER);
    plan.requireLoginKept(object, { idpIds: [...wanted.keys()], providers }, seen);
    return plan.planLoginPolicy(object, wanted, seen);
  },

  async recognises(session, object) {
    const [wanted, { problems }] = await providersOf(session, object);
    return !problems?.length && !plan.planLoginPolicy(object, wanted, await readLogin(session)).steps?.length;
  },

  // The instance always has a login policy, so it stays as it was last set.
  holdsAnything: () => false,
  remains: async () => ({}),

  steps: {
    updateLoginPolicy: (session, object) => writeLogin(session, plan.loginSettings(object)),
    linkIdentityProvider: (session, _object, { ids }) => setLinked(session, ids, true),
    unlinkIdentityProvider: (session, _object, { ids }) => setLinked(session, ids, false),
    addSecondFactor: (session, _object, { item = '' }) => setSecondFactor(session, item, true),
    removeSecondFactor: (session, _object, { item = '' }) => setSecondFactor(session, item, false),
  },
};
