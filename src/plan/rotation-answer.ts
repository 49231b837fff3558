// How far a request for a rotation has got, as someone who waits for it can tell from the object.
import { conditionOf, type KubeObject } from '../api/resource.ts';
import { ROTATED, ROTATE_AT, rotationsOf } from '../api/rotation.ts';
import type { State } from '../api/run.ts';
import { requestKeyOf } from './rotation.ts';

/** These pass by themselves. */
const UNDER_WAY = ['Rotating', 'ReadersBehind'];

export interface Request {
  /** The object, as the write of the request has returned it. */
  asked: KubeObject;
  /** The names of those that it is for. The object need not have them all. */
  credentials: string[];
  /** It is not done while an old one works. */
  untilRefused?: boolean;
}

/** `rotated` has those that are new by now, also where the request is not done. */
export interface Answer {
  outcome: 'done' | 'waiting' | 'failed';
  rotated: string[];
  message: string;
}

export const REQUEST_STAYS = `The request stays in the annotation ${ROTATE_AT}, and is carried out when it can be.`;

export function answerTo(
  { asked, credentials, untilRefused }: Request,
  object: KubeObject,
  reported: { state: State | 'Pending'; message: string },
): Answer {
  const [key, records, before] = [requestKeyOf(asked), rotationsOf(object), rotationsOf(asked)];
  const answered = credentials.filter((name) => records[name]?.request === key);
  const rotated = answered.filter((name) => records[name]?.id !== before[name]?.id);
  const isAnswered = answered.length === credentials.length;
  const say = (outcome: Answer['outcome'], message = ''): Answer => ({ outcome, rotated, message });

  if (!isAnswered && requestKeyOf(object) !== key)
    return say('failed', `Someone has changed the annotation ${ROTATE_AT} meanwhile.`);
  if (reported.state === 'Pending') return say('waiting');
  if (isAnswered && rotated.length === 0)
    return say('failed', `It has no credential to rotate. ${reported.message}`);
  if (isAnswered && !(untilRefused && rotated.some((name) => records[name]?.retiring?.length)))
    return say('done');
  // Until the pass has ended, the condition may tell of an earlier request.
  if (reported.state === 'Reconciling') return say('waiting', reported.message);

  const condition = conditionOf(object, ROTATED);
  const failing = condition?.status === 'False' ? condition : undefined;
  const message = (failing ?? reported).message ?? '';
  const hasFailed =
    reported.state === 'Paused' ||
    (failing ? !UNDER_WAY.includes(failing.reason) : reported.state === 'Stalled');
  if (!hasFailed) return say('waiting', message);
  const cause = reported.state === 'Paused' ? 'It has been paused.' : message;
  return say('failed', isAnswered ? cause : `${cause} ${REQUEST_STAYS}`);
}
