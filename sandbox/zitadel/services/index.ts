import type { Method } from '../rpc.ts';
import { instanceMethods } from './instance.ts';
import { smtpMethods } from './smtp.ts';
import { tokenMethods } from './tokens.ts';
import { userMethods } from './users.ts';

const AREAS: Method[][] = [instanceMethods, smtpMethods, tokenMethods, userMethods];

const METHODS = new Map(AREAS.flat().map((method) => [method.path, method]));

export const methodAt = (path: string): Method | undefined => METHODS.get(path);
