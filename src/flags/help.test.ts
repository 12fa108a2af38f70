import { expect, it } from 'vitest';
import { BENCH_COMMAND } from './bench/command.js';
import { renderHelp } from './help.js';

it.each([40, 60, 80, 100])('fits %i columns and names every current flag', (columns) => {
  const help = renderHelp(BENCH_COMMAND, columns);
  expect(help.split('\n').filter((line) => line.length > columns)).toEqual([]);
  const current = Object.entries(BENCH_COMMAND.flags).filter(([name]) => name !== 'endpoint-type');
  expect(current.map(([name]) => `--${name}`).filter((flag) => !help.replaceAll('[no-]', '').includes(flag))).toEqual(
    [],
  );
});

it('shows groups, defaults and examples', () => {
  const help = renderHelp(BENCH_COMMAND, 100);
  expect(help).toMatch(/^Load:\n {2}--request-rate RPS +Requests a second.* Default: inf\.$/m);
  expect(help).toMatch(/^Examples:\n {2}# .*\n {2}inquest bench /m);
});
