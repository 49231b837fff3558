import type { Kind } from '../../src/api/kind.ts';
import { scrub, withSecrecy } from '../../src/clients/secrecy.ts';
import type { Exported } from '../../src/plan/export.ts';
import { someOf } from '../../src/plan/plan.ts';
import { UsageError, flagOf } from '../../worker/settings.ts';
import { AsIfApplied } from '../cluster/as-if-applied.ts';
import { listObjects, type Found } from '../cluster/objects.ts';
import { Session, explain } from '../cluster/session.ts';
import { labelOf } from '../cluster/targets.ts';
import { asYaml, counted, oneLine } from '../output.ts';
import type { ExportFlags, Job } from './job.ts';

type System = 'zitadel' | 'nats';

const OWN_FLAGS = { zitadel: ['providerConfig', 'org'], nats: ['from', 'fromKind'] };
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

function requireFlagsOf(system: System, flags: ExportFlags): void {
  const other = system === 'nats' ? 'zitadel' : 'nats';
  const stray = OWN_FLAGS[other].find((name) => flags[name] !== undefined);
  if (stray) throw new UsageError(`${flagOf(stray)} is for \`authloom export ${other}\`.`);
}

/** One line on a terminal, and nothing elsewhere. */
function progressLine(noun: string): { show(read: number): void; end(): void } {
  const write = (text: string): void =>
    void (process.stderr.isTTY && process.stderr.write(CLEAR_LINE + text));
  let drawnAt = 0;
  return {
    show(read) {
      if (Date.now() - drawnAt < REDRAW_MS) return;
      drawnAt = Date.now();
      write(`Read ${counted(read, noun)}…`);
    },
    end: () => write(''),
  };
}

/** A team may list only its own namespace. */
async function visible({ kube, namespace }: Session, kinds: Kind[], warnings: Set<string>): Promise<Found[]> {
  const everywhere = await listObjects(kube, kinds);
  const here = await listObjects(kube, everywhere.forbidden, namespace);
  const consequence = 'so what those hold may be exported a second time.';
  if (here.forbidden.length > 0)
    warnings.add(`You may not list ${someOf(here.forbidden.map(labelOf))}, ${consequence}`);
  else if (everywhere.forbidden.length > 0)
    warnings.add(`You may not list the resources of other namespaces, ${consequence}`);
  return [...everywhere.found, ...here.found];
}

function reportOf({ manifests, omissions, preparations = [] }: Exported, { own }: ExportFlags): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [title, ...lines.map((line) => `  ${oneLine(scrub(line))}`)] : [];
  const deletion = own
    ? 'Deleting one deletes what it stands for.'
    : 'Deleting one leaves in place what it stands for, unless you export with --own.';
  return [
    ...section('Not exported:', omissions),
    ...section('Before you apply them, with each seed in the file PUBLIC_KEY.nk, run:', preparations),
    `Exported ${counted(manifests.length, 'object')}.${manifests.length > 0 ? ` ${deletion}` : ''}`,
  ];
}

export async function exportManifests(system: System, flags: ExportFlags): Promise<number> {
  requireFlagsOf(system, flags);
  const session = new Session(flags);
  const [progress, warnings] = [progressLine(system === 'nats' ? 'account' : 'thing'), new Set<string>()];
  const job: Job = {
    kube: new AsIfApplied(session.kube),
    flags,
    options: { namespace: session.namespace, own: flags.own },
    resources: (kinds) => visible(session, kinds, warnings),
    onProgress: progress.show,
  };
  const work =
    system === 'nats' ? (await import('./nats.ts')).exportNats : (await import('./zitadel.ts')).exportZitadel;
  return withSecrecy(async () => {
    const exported = await work(job)
      .catch((error: unknown) => Promise.reject(new UsageError(scrub(explain(error)))))
      .finally(progress.end);
    process.stdout.write(asYaml(exported.manifests));
    const report = [...[...warnings].map((line) => `Warning: ${line}`), ...reportOf(exported, flags)];
    await new Promise((written) => process.stderr.write(`${report.join('\n')}\n`, written));
    return 0;
  });
}
