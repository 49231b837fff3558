import { DELETION_POLICY } from '../../api/kind.ts';
import { describe } from '../../api/resource.ts';
import type { Ids, Managed } from '../../api/zitadel/schema.ts';
import { someOf } from '../plan.ts';
import { within } from './ids.ts';
import { asSet, waitInZitadel } from './steps.ts';

const MOST_NAMED = 20;

/** Something that would go with an organization or a project. */
export interface Content {
  title: string;
  /** How a resource that declares it knows it. */
  ids?: Ids;
}

/** What is being deleted with it cleans up after itself, so the parent waits until it is empty. */
export function requireEmpty(title: string, contents: Content[], declared: Managed[]): void {
  const undeclared = contents.filter(
    ({ ids }) => !ids || !declared.some(({ status }) => within(status ?? {}, ids)),
  );
  const names = [
    ...declared.map((object) => describe(object, object.metadata)),
    ...undeclared.map((one) => one.title),
  ];
  if (names.length === 0) return;
  const remedy = `Delete that first or, to go ahead all the same, annotate this resource with ${DELETION_POLICY}=delete.`;
  throw waitInZitadel(
    'InUse',
    `Nothing is taken from ${title} while it holds ${someOf(asSet(names), MOST_NAMED)}. ${remedy}`,
  );
}
