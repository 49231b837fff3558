const NAMES_SHOWN = 10;

/** For a message, which has to stay short. */
export function someOf(names: string[], most = NAMES_SHOWN): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
