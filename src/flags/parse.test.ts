import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { InputError } from '../errors/errors.js';
import { parseFlags } from './parse.js';
import { integer, JSON_OBJECT, KEY_VALUES, many, number, SWITCH, text } from './values.js';

const FLAGS = {
  model: { type: text() },
  'model-impl': { type: text() },
  'num-prompts': { type: integer(), default: 1000 },
  'num-warmups': { type: integer(), aliases: ['--warmups'] },
  'request-rate': { type: number({ infinite: true }) },
  'request-timeout': { type: number(), origin: 'ours' },
  'tensor-parallel-size': { type: integer(), aliases: ['-tp'] },
  level: { type: integer(), aliases: ['-O'] },
  caching: { type: SWITCH, default: true, negatable: true },
  insecure: { type: SWITCH },
  names: { type: many(text()) },
  header: { type: KEY_VALUES },
  body: { type: JSON_OBJECT },
  'best-of': { type: integer(), default: 1, refused: 'one answer only' },
  eager: { type: SWITCH, noEffect: 'there is no GPU' },
  dtype: { type: text(), noEffect: 'there is no GPU' },
} as const;
const COMMAND = { name: 'try', usage: '[FILE] [flags]', summary: 'Try.', flags: FLAGS, maxPositionals: 2 };

function parse(line: string | string[]) {
  const said: string[] = [];
  const parsed = parseFlags(COMMAND, typeof line === 'string' ? line.split(' ') : line, (note) => said.push(note));
  if (!parsed) throw new Error('help was printed');
  return { ...parsed, said };
}

describe('a command line', () => {
  it.each<[string, object]>([
    ['--num_prompts 5 --model a_b', { 'num-prompts': 5, model: 'a_b' }],
    ['--model=a=b.c', { model: 'a=b.c' }],
    ['--model=--insecure', { model: '--insecure', insecure: false }],
    ['--num-p 1_000 --model- x', { 'num-prompts': 1000, 'model-impl': 'x' }],
    ['--request 2 --request-t 3', { 'request-rate': 2, 'request-timeout': 3 }],
    ['--warmups 2 -tp 4 -O3', { 'num-warmups': 2, 'tensor-parallel-size': 4, level: 3 }],
    ['-tp=4 --no-caching --insecure', { 'tensor-parallel-size': 4, caching: false, insecure: true }],
    ['--num-prompts -1 --request-rate -1e-3', { 'num-prompts': -1, 'request-rate': -0.001 }],
    ['--request-rate inf', { 'request-rate': Infinity, 'num-prompts': 1000, caching: true, model: undefined }],
    ['--names a b --header k=v=w --insecure', { names: ['a', 'b'], header: { k: 'v=w' } }],
    ['--header --best-of 1', { header: {} }],
    ['--body.a.b_c 1 --body.a.d=x --body.e true', { body: { a: { b_c: 1, d: 'x' }, e: true } }],
    ['--body {"a":["w"]} --body.a+ x,y --body.a+ z', { body: { a: ['w', 'x', 'y', 'z'] } }],
  ])('reads %s', (line, values) => {
    expect(parse(line)).toMatchObject({ values, said: [] });
  });

  it.each([
    ['--num 5', '--num is ambiguous: it could be --num-prompts, --num-warmups.'],
    ['--modle x', 'unknown flag --modle. Did you mean --model?'],
    ['--rate 1', 'Did you mean --request-rate?'],
    ['--zzz=secret', 'unknown flag --zzz. See inquest try --help.'],
    ['--constructor 1', 'unknown flag'],
    ['--model --insecure', '--model needs a value'],
    ['--names', '--names needs a value'],
    ['--model=', '--model is empty'],
    ['--insecure=false', '--insecure is a switch'],
    ['--num-prompts 1.5', '--num-prompts must be a whole number, not "1.5"'],
    ['--num-prompts 0x10', 'must be a whole number'],
    ['--request-timeout inf', '--request-timeout must be a number'],
    ['--request-rate nan', '--request-rate must be a number or inf'],
    ['--body [1]', '--body must be a JSON object'],
    ['--body {a}', '--body is not valid JSON'],
    ['--body.a..b 1', '--body.a..b has an empty key'],
    ['--body.__proto__.x 1', 'cannot have the key __proto__'],
    ['--model.a 1', '--model does not take JSON keys'],
    ['--best-of 2', '--best-of is not supported: one answer only.'],
    ['a b c', 'unexpected argument "c"'],
  ])('refuses %s', (line, message) => {
    expect(() => parse(line)).toThrow(InputError);
    expect(() => parse(line)).toThrow(message);
  });

  it('takes -, and everything after --, as positionals', () => {
    expect(parse('- --insecure -- --help').positionals).toEqual(['-', '--help']);
  });

  it('uses the last of a repeated flag, with a warning', () => {
    const { values, said } = parse('--num-prompts 1 --num_prompt 2');
    expect(values['num-prompts']).toBe(2);
    expect(said).toEqual(['Warning: --num-prompts is given more than once; the last one is used.']);
  });

  it('names the flags that change nothing in one line', () => {
    expect(parse('--eager --dtype half').said).toEqual(['Note: --eager, --dtype have no effect: there is no GPU.']);
  });

  it('keeps inherited names as plain keys', () => {
    const { body } = parse('--body.constructor.prototype.x 1').values;
    expect(JSON.stringify(body)).toBe('{"constructor":{"prototype":{"x":1}}}');
    expect('x' in {}).toBe(false);
  });

  it('prints help even when the rest is wrong', () => {
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    const parsed = parseFlags(COMMAND, ['--zzz', '-h']);
    const printed = write.mock.calls.join('');
    write.mockRestore();
    expect(parsed).toBeUndefined();
    expect(printed).toContain('Usage: inquest try [FILE] [flags]');
  });

  it('gives back any text unchanged', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary', minLength: 1 }), (word) => {
        expect(parse([`--model=${word}`]).values.model).toBe(word);
      }),
    );
  });

  it('either reads any words or throws InputError', () => {
    const name = fc.constantFrom(...Object.keys(FLAGS)).map((flag) => `--${flag}`);
    const flag = fc.tuple(name, fc.constantFrom('', '=', '.', '.a', '.a+', '.a.b=1')).map((parts) => parts.join(''));
    const word = fc.oneof(
      flag,
      fc.json({ maxDepth: 1 }),
      fc.string().filter((each) => !/^--?h/.test(each)),
    );
    fc.assert(
      fc.property(fc.array(word, { maxLength: 5 }), (argv) => {
        try {
          parse(argv);
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
        }
      }),
      { numRuns: 300 },
    );
  });
});

describe('--config', () => {
  const folder = mkdtempSync(join(tmpdir(), 'inquest-flags-'));
  const path = join(folder, 'flags.yaml');
  afterAll(() => rmSync(folder, { recursive: true }));

  it('reads keys as flags, and the command line wins wherever it stands', () => {
    const lines = ['num_prompts: 5', 'model: m', 'insecure: true', 'caching: false', 'names: [a, b]', 'body: {k: [1]}'];
    writeFileSync(path, [...lines, 'request-rate: .inf', 'level:'].join('\n'));
    expect(parse(['--model', 'mine', '--config', path])).toMatchObject({
      said: [],
      values: {
        'num-prompts': 5,
        model: 'mine',
        insecure: true,
        caching: false,
        names: ['a', 'b'],
        body: { k: [1] },
        'request-rate': Infinity,
        level: undefined,
      },
    });
  });

  it.each([
    ['modle: m', 'unknown flag --modle'],
    ['num-prompts: many', '--num-prompts must be a whole number'],
    ['insecure: 3', '--insecure must be true or false'],
    ['config: other.yaml', 'one config file cannot name another'],
    ['- a', 'expected lines of the form'],
    ['a: 1\nb: [', 'line 2'],
  ])('names the file for %j', (content, message) => {
    writeFileSync(path, content);
    expect(() => parse(['--config', path])).toThrow(`--config ${path}: `);
    expect(() => parse(['--config', path])).toThrow(message);
  });

  it('names a missing file', () => {
    expect(() => parse(['--config', join(folder, 'none.yaml')])).toThrow('none.yaml: no such file');
  });
});
