import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { InputError, reasonOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';

/** The flags of a `--config` file, by name. Keys with no value are left out. */
export function readConfig(path: string): [name: string, value: unknown][] {
  let content: unknown;
  try {
    // Loaded here so that a command with no config file does not pay for it at start-up.
    const yaml = createRequire(import.meta.url)('yaml') as typeof import('yaml');
    content = yaml.parse(readFileSync(path, 'utf8'), { logLevel: 'error', merge: true });
    // An anchor can make a value hold itself, which no flag can take.
    JSON.stringify(content);
  } catch (error) {
    // The lines after the first quote the file, which may hold a key.
    const [reason = ''] = reasonOf(error).split('\n');
    throw new InputError(`--config ${path}: ${reason.replace(/:$/, '')}.`);
  }
  if (content === null) return [];
  if (!isObject(content)) throw new InputError(`--config ${path}: expected lines of the form "flag-name: value".`);
  return Object.entries(content).filter(([, value]) => value !== null);
}

/** A config value as it would be typed. */
export function wordOf(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
