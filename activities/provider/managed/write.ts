import { Status } from 'nice-grpc';
import { retry } from '../../../src/api/problem.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../src/api/provider/fields.ts';
import type { Address } from '../../../src/api/provider/managed-steps.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import { hasCode, unlessGone } from '../../../src/clients/zitadel/errors.ts';
import { shows, trailing } from '../../../src/clients/zitadel/trailing.ts';
import { differences } from '../../../src/plan/provider/managed/compare.ts';
import { look, type Seen, type Session } from './session.ts';

/** Writes the `changed` fields of `whole`, and gives the thing once Zitadel shows them, with whatever the write issued. */
export async function updateThing(
  session: Session,
  found: Seen,
  whole: Values,
  changed: string[],
): Promise<Seen> {
  const { kind, calls, zitadel } = session;
  const fields = Object.fromEntries(Object.entries(kind.fields).filter(([name]) => changed.includes(name)));
  const isUnread = Object.keys(fieldsWhere(fields, ({ unread }) => unread)).length > 0;
  let refusal: unknown;
  const made = await calls
    .update?.(
      zitadel,
      { ...whole, ...found.at },
      { found, changed, written: session.object.spec.forProvider },
    )
    .catch((error: unknown) => {
      // "Nothing to change" has the code of real refusals, so what Zitadel then shows decides.
      if (isUnread || !hasCode(error, Status.FAILED_PRECONDITION)) throw error;
      refusal = error;
    });
  for (const value of Object.values(made?.details ?? {})) conceal(value);

  let left = changed;
  const thing = await trailing(async () => {
    const seen = await look(session, found.at);
    left = seen
      ? differences(fields, valuesIn(whole, fields), seen.values).map(({ field }) => field)
      : changed;
    // A key that every read shows is stored from a later read.
    const isStale = Object.entries(seen?.details ?? {}).some(
      ([key, value]) => (made?.details?.[key] ?? value) !== value,
    );
    if (isStale) left = changed;
    return left.length === 0 ? seen : undefined;
  });
  if (thing) return { ...thing, details: { ...thing.details, ...made?.details } };
  throw (
    refusal ??
    retry(
      'NotConverging',
      `Zitadel accepted a change of ${left.join(', ')} and does not show it. Check the value, and look for another writer.`,
    )
  );
}

export async function deleteThing(session: Session, at: Address): Promise<void> {
  const { kind, calls, zitadel } = session;
  const thing = await look(session, at);
  if (thing && calls.delete) await unlessGone(calls.delete(zitadel, { ...thing.values, ...thing.at }));
  // A setting may be there again, as Zitadel has it by itself.
  if (!thing || thing.presumed || (await shows(async () => kind.setting || !(await look(session, at)))))
    return;
  throw retry('NotConverging', `Zitadel accepted the removal of the ${kind.noun} and still shows it.`);
}
