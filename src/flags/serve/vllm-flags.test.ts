import { expect, test } from 'vitest';
import { parseFlags } from '../parse.js';
import { SERVE } from './command.js';
import { withNegations } from './vllm-flags.js';

function parse(line: string) {
  const notices: string[] = [];
  const parsed = parseFlags(SERVE, withNegations(line.split(' '), SERVE.flags), (notice) => notices.push(notice));
  return { ...parsed, notices };
}

test('a pasted command gets one notice for its GPU flags', () => {
  const { values, positionals, notices } = parse(
    '--enforce-eager org/m -tp 2 -O3 -cc.mode=3 --swap_space 4 --cudagraph-capture-sizes 1 2 --disable-log-requests ' +
      '--enable-chunked-prefill --disable-prefix-caching --task generate',
  );
  expect(positionals).toEqual(['org/m']);
  expect(values?.['enable-prefix-caching']).toBe(false);
  expect(notices).toHaveLength(1);
  expect(notices[0]?.match(/--[\w-]+/g)).toHaveLength(6);
});

test.each([
  ['32k', 32_000],
  ['32K', 32_768],
  ['-1', undefined],
  ['auto', undefined],
])('--max-model-len %s', (word, tokens) => {
  expect(parse(`m --max-model-len ${word}`).values?.['max-model-len']).toBe(tokens);
});

test.each(['--ssl-keyfile k', '--uds s', '--middleware a.b', '--runner pooling'])('%s is refused by name', (flag) => {
  expect(() => parse(`m ${flag}`)).toThrow(`${flag.split(' ')[0]} is not supported`);
});
