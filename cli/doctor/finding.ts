import type { Finding } from '../../activities/core/module.ts';

export const ok = (message: string): Finding => ({ level: 'ok', message });
export const warning = (message: string): Finding => ({ level: 'warning', message });
export const error = (message: string): Finding => ({ level: 'error', message });
