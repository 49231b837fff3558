import { ADOPT } from '../../api/kind.ts';
import type { Plan, Step } from '../../api/plan.ts';
import { stall, wait } from '../../api/problem.ts';
import { DISPLACED, EXTERNAL_NAME, SMTP_CONFIG, allows, doubtAbout } from '../../api/provider/kinds.ts';
import type { SmtpConfig } from '../../api/provider/schema.ts';
import type { SmtpProvider, SmtpSettings, SmtpSwitch } from '../../api/provider/steps.ts';
import { describe } from '../../api/resource.ts';
import { adoption } from '../ownership.ts';
import { blockedBy } from '../plan.ts';
import { OUTSIDE_POLL_MS, inZitadel, parametersOf } from './config-use.ts';
import { madeId, ownerIn } from './ownership.ts';
import { readyWith, smtpFindings } from './present.ts';
import { ACTIVATION, removal } from './smtp-cleanup.ts';
import { changeTo } from './smtp-verdict.ts';
import { isAsWanted, smtpChanges } from './smtp.ts';

export interface SmtpObservation {
  wanted: SmtpSettings;
  providers: SmtpProvider[];
  /** The other Config whose mark the active provider has. */
  sender?: SmtpConfig;
}

const readyAs = (host: string, active: boolean): Plan =>
  readyWith(`The provider for ${host} is ${active ? 'active' : 'set up, and not active'}.`);

const asItIs = (one: SmtpProvider): Plan => ({ ...readyAs(one.host, one.active), now: smtpFindings(one) });

/** A provider is never updated, only replaced: Zitadel reports success for a new password and keeps the old. */
function switchOf(config: SmtpConfig, wanted: SmtpSettings, providers: SmtpProvider[]): SmtpSwitch {
  const ours = providers.filter((one) => one.ours);
  const previous = providers.find(({ active }) => active);
  const keep = ours.find((provider) => isAsWanted(provider, wanted));
  // Replacing the active provider with an inactive one would stop the mail.
  const active = parametersOf(config).setActive === true || previous?.ours === true;
  return {
    via: config.spec.providerConfigRef,
    wanted,
    existing: providers.map(({ id }) => id),
    previous: previous?.id,
    obsolete: ours.filter((provider) => provider !== keep).map(({ id }) => id),
    keep: keep?.id,
    active,
    tryLogin: !keep || (active && previous !== keep),
    change: active ? changeTo(wanted, previous) : 'inactive',
    displaced: (previous && !previous.ours ? previous.id : config.metadata.annotations?.[DISPLACED]) ?? '',
  };
}

function stepOf(args: SmtpSwitch, current?: SmtpProvider): Step {
  const { via, wanted, keep, previous, obsolete, active } = args;
  const target = `SMTP provider for ${wanted.host}`;
  const activation = active && (!keep || keep !== previous) ? ACTIVATION : undefined;
  const verb = !current ? 'create' : ownerIn(current) ? 'update' : 'adopt';
  return {
    ...inZitadel(verb, target, `Switch the mail to ${wanted.host}`),
    activity: 'switchSmtpProvider',
    args,
    changes: keep ? activation : smtpChanges(wanted, current),
    job: [
      ...(keep ? [] : [inZitadel('create', target)]),
      ...(activation ? [{ ...inZitadel('update', target), changes: activation }] : []),
      ...obsolete.map((id) => removal(via, id)),
    ],
  };
}

/** The external name points to a provider that someone else made. */
function planFound(config: SmtpConfig, found: SmtpProvider, wanted: SmtpSettings): Plan {
  const [what, changes] = [`SMTP provider ${found.id}`, smtpChanges(wanted, found)];
  const heldBack = wanted.host ? [adoption('Zitadel', what, changes)] : [];
  if (!allows(config.spec.managementPolicies, 'Update')) return { ...asItIs(found), heldBack };
  const fields = changes.map(({ field }) => field).join(', ');
  const message = `This object did not make ${what}, and would change its ${fields}. Annotate this object with ${ADOPT}=true, or remove its external name.`;
  return { ...blockedBy(stall('AdoptionRequired', message)), heldBack };
}

/** One that is Ready with another provider has moved to another instance, and left this one behind. */
const insists = (sender: SmtpConfig, activeId?: string): boolean =>
  parametersOf(sender).setActive === true &&
  !sender.metadata.deletionTimestamp &&
  (doubtAbout(sender) !== undefined || sender.status?.atProvider?.id === activeId);

export function planSmtp(config: SmtpConfig, seen: SmtpObservation): Plan {
  const { wanted, sender } = seen;
  const providers = seen.providers.toSorted((a, b) => Number(b.active) - Number(a.active));
  const current = providers.find(({ ours }) => ours);
  const named = providers.find(({ id }) => id === config.metadata.annotations?.[EXTERNAL_NAME]);
  if (named && !current) return planFound(config, named, wanted);

  const args = switchOf(config, wanted, providers);
  const step = stepOf(args, current);
  if (current && step.job?.length === 0) return asItIs(current);
  const policies = config.spec.managementPolicies;
  // A first switch that was interrupted is still a creation.
  const creates = !current || (args.obsolete.length === 0 && args.keep !== madeId(config));
  if (!(creates && allows(policies, 'Create')) && !(current && allows(policies, 'Update'))) {
    const heldBack = wanted.host ? [step] : [];
    if (current) return { ...asItIs(current), heldBack };
    const message = `Zitadel has no such SMTP provider, and managementPolicies has no Create. Add it, or set the external name.`;
    return { ...blockedBy(wait('NotInZitadel', message, OUTSIDE_POLL_MS)), heldBack };
  }
  if (!sender || !insists(sender, args.previous))
    return { steps: [step], ...readyAs(wanted.host, args.active) };
  const other = describe(SMTP_CONFIG, sender.metadata);
  throw stall('Conflict', `${other} already sends this instance's mail. Take setActive off one of the two.`);
}
