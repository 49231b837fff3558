/** A result of `authloom doctor`. */
export interface Finding {
  level: 'ok' | 'warning' | 'error';
  /** What was checked and, unless it is ok, what to do. */
  message: string;
}

export const ok = (message: string): Finding => ({ level: 'ok', message });
export const warning = (message: string): Finding => ({ level: 'warning', message });
export const error = (message: string): Finding => ({ level: 'error', message });
