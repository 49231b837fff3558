import type { Action, Change, Step } from '../../src/api/plan.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { describeChange } from '../../src/plan/plan.ts';
import { labelOfType } from '../cluster/targets.ts';
import { formatComplaint, type Complaint } from '../input/read.ts';
import { counted, oneLine, paint, type Colour } from '../output.ts';

export interface PlannedChange extends Pick<Action, 'verb' | 'system' | 'target'> {
  action: 'create' | 'update' | 'delete';
  /** Its name in history. Applying the manifest is no step. */
  step?: string;
  fields?: string[];
  values?: Change[];
  /** Those of a job. */
  steps?: PlannedChange[];
}

export interface Planned extends Name {
  kind: string;
  group: string;
  changes: PlannedChange[];
  heldBack?: PlannedChange[];
  /** Why the changes are not all known yet, or will not be made. */
  note?: string;
  error?: string;
}

export interface Report {
  summary: Record<PlannedChange['action'] | 'errors', number>;
  objects: Planned[];
  errors: Complaint[];
}

export function changeOf({
  verb,
  system,
  target,
  changes,
  activity,
  job,
}: Action & Partial<Step>): PlannedChange {
  const action = verb === 'adopt' || verb === 'rotate' ? 'update' : verb;
  const fields = changes?.map(({ field }) => field);
  return { action, verb, system, target, step: activity, fields, values: changes, steps: job?.map(changeOf) };
}

export function reportOf(objects: Planned[], errors: Complaint[]): Report {
  const changes = objects.flatMap((object) => object.changes);
  const count = (action: string): number => changes.filter((change) => change.action === action).length;
  const failed = errors.length + objects.filter(({ error }) => error).length;
  const summary = {
    create: count('create'),
    update: count('update'),
    delete: count('delete'),
    errors: failed,
  };
  return { summary, objects, errors };
}

const hasChanges = ({ objects }: Report): boolean => objects.some(({ changes }) => changes.length > 0);

export const exitCodeOf = (report: Report): number =>
  report.summary.errors > 0 ? 1 : hasChanges(report) ? 2 : 0;

const MARKS: Record<PlannedChange['action'], [string, Colour]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  delete: ['-', 'red'],
};

function changeLines({ action, verb, system, target, values = [], steps = [] }: PlannedChange): string[] {
  const [mark, colour] = MARKS[action];
  const which = values.length > 0 ? ` (${values.map(describeChange).join(', ')})` : '';
  const line = `${paint(colour, `${mark} ${verb}`)} in ${system}: ${oneLine(target + which)}`;
  return [line, ...steps.flatMap(changeLines).map((inner) => `    ${inner}`)];
}

function objectLines({ changes, heldBack = [], note, error, ...object }: Planned): string[] {
  const lines = [
    ...changes.flatMap(changeLines),
    ...heldBack.flatMap(changeLines).map((line) => `held back: ${line}`),
    ...(note ? [oneLine(note)] : []),
    ...(error ? [`${paint('red', '! error')}: ${oneLine(error)}`] : []),
  ];
  return lines.length > 0
    ? [
        paint('bold', describe({ kind: labelOfType(`${object.kind}.${object.group}`) }, object)),
        ...lines.map((line) => `  ${line}`),
        '',
      ]
    : [];
}

export function linesOf(report: Report): string[] {
  const { summary, objects, errors } = report;
  const totals = `${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete`;
  const verdict = [hasChanges(report) && totals, summary.errors > 0 && counted(summary.errors, 'error')];
  return [
    ...errors.map((error) => oneLine(formatComplaint(error))),
    ...objects.flatMap(objectLines),
    `Planned ${counted(objects.length, 'object')}: ${verdict.filter(Boolean).join(', ') || 'no changes'}.`,
  ];
}
