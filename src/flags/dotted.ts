import { isObject } from '../json/values.js';

/** Applies `--flag.PATH WORD` to the flag's object. A path that ends in `+` appends the word's comma-separated items. */
export function setDotted(root: Record<string, unknown>, path: string, word: string): void {
  const appends = path.endsWith('+');
  const keys = (appends ? path.slice(0, -1) : path).split('.');
  if (keys.includes('')) throw new Error('has an empty key');
  if (keys.includes('__proto__')) throw new Error('cannot have the key __proto__');

  const last = keys.pop() ?? '';
  let target = root;
  for (const key of keys) {
    const existing = ownValue(target, key);
    const child = isObject(existing) ? existing : {};
    target[key] = child;
    target = child;
  }
  const existing = ownValue(target, last);
  target[last] = appends ? [...(Array.isArray(existing) ? existing : []), ...word.split(',')] : jsonOrText(word);
}

function ownValue(object: Record<string, unknown>, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

function jsonOrText(word: string): unknown {
  try {
    return JSON.parse(word);
  } catch {
    return word;
  }
}
