import { expect, test } from 'vitest';
import { parseFlags } from '../parse.js';
import { SERVE } from './command.js';

test('a repeated --fault adds up, with no warning', () => {
  const said: string[] = [];
  const argv = ['m', '--fault', 'loop:nth=4', 'cut', '--port', '1', '--fault=stall'];
  expect(parseFlags(SERVE, argv, (line) => said.push(line))?.values.fault).toEqual(['loop:nth=4', 'cut', 'stall']);
  expect(said).toEqual([]);
});
