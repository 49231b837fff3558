import type { Ids } from '../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../src/clients/zitadel/errors.ts';
import { addToLogin, removeFromLogin } from '../../src/clients/zitadel/objects/login-policy.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { changesOf } from '../../src/plan/plan.ts';
import { SECOND_FACTORS, type LoginSettings, type SeenLogin } from '../../src/plan/zitadel/login.ts';
import { present, type Session } from './session.ts';

const linkedIds = async ({ admin }: Session): Promise<string[]> =>
  (await listed((query) => admin.listLoginPolicyIDPs({ query }))).map(({ idpId }) => idpId);

const loginPolicy = async ({ admin }: Session): Promise<Omit<SeenLogin, 'idpIds'>> =>
  present((await admin.getLoginPolicy({})).policy);

export const readLogin = async (session: Session): Promise<SeenLogin> => ({
  ...(await loginPolicy(session)),
  idpIds: await linkedIds(session),
});

/** Zitadel zeroes what an update leaves out, so the current settings go along. */
export async function writeLogin(session: Session, wanted: Partial<LoginSettings>): Promise<void> {
  await unlessUnchanged(session.admin.updateLoginPolicy({ ...(await loginPolicy(session)), ...wanted }));
  await shows(async () => changesOf(wanted, await loginPolicy(session)).length === 0);
}

export async function setLinked(session: Session, { idpId = '' }: Ids, linked: boolean): Promise<void> {
  await (linked ? addToLogin : removeFromLogin)(session.zitadel, { set: 'idps', item: idpId });
  await shows(async () => (await linkedIds(session)).includes(idpId) === linked);
}

export async function setSecondFactor(session: Session, name: string, offered: boolean): Promise<void> {
  const type = SECOND_FACTORS.indexOf(name);
  await (offered ? addToLogin : removeFromLogin)(session.zitadel, { set: 'secondFactors', item: type });
  await shows(async () => (await loginPolicy(session)).secondFactors.includes(type) === offered);
}
