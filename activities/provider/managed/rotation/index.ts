import type { ManagedKind, ManagedObject } from '../../../../src/api/provider/managed-kind.ts';
import { WEB_KEY } from '../../../../src/api/provider/objects/actions.ts';
import type { Credential } from '../../../core/rotation/credential.ts';
import type { Services } from '../../connection.ts';
import type { RotatingKind } from './common.ts';
import { replacedCredential } from './replaced.ts';
import { soleCredential } from './sole.ts';
import { webKeyCredential } from './web-key.ts';

export function credentialsOf(
  services: Services,
  kind: ManagedKind,
): Credential<ManagedObject>[] | undefined {
  if (!kind.rotates) return undefined;
  const rotating = { ...services, kind: kind as RotatingKind };
  if (kind.key === WEB_KEY.key) return [webKeyCredential(rotating)];
  return [kind.rotates.sole ? soleCredential(rotating) : replacedCredential(rotating)];
}
