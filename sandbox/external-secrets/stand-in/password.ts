import { randomInt } from 'node:crypto';

export interface PasswordSpec {
  length: number;
  digits?: number;
  symbols?: number;
  symbolCharacters?: string;
  noUpper?: boolean;
  allowRepeat?: boolean;
  secretKeys?: string[];
}

const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const DIGITS = '0123456789';
const PUNCTUATION = '!"#$%&()*+,-./:<=>?@[\\]^_`{|}~';

export function generatePassword(spec: PasswordSpec): string {
  const quarter = Math.floor(spec.length / 4);
  const { length, digits = quarter, symbols = quarter, symbolCharacters, noUpper, allowRepeat } = spec;
  if (digits + symbols > length) throw new Error('The Password has more digits and symbols than its length.');

  const password: string[] = [];
  const add = (count: number, alphabet: string): void => {
    for (let added = 0; added < count; added++) {
      const choices = [...alphabet].filter((sign) => allowRepeat || !password.includes(sign));
      if (choices.length === 0) throw new Error('The Password runs out of characters. Set allowRepeat.');
      password.splice(randomInt(password.length + 1), 0, ...choices.splice(randomInt(choices.length), 1));
    }
  };
  add(length - digits - symbols, noUpper ? LOWER : LOWER + LOWER.toUpperCase());
  add(digits, DIGITS);
  add(symbols, symbolCharacters || PUNCTUATION);
  return password.join('');
}
