import { styleText } from 'node:util';

/** Plain text unless the output is a terminal that wants colour. */
export const paint = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
