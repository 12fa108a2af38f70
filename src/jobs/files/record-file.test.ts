import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startRecordFile } from './record-file.js';

function folder(): string {
  const dir = mkdtempSync(join(tmpdir(), 'inquest-record-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

function record(named: string | undefined, dir: string, model?: string): string | undefined {
  const file = startRecordFile(named, dir, () => {});
  if (model) file.append({ type: 'run', setup: { model }, server: {} });
  return file.close();
}

test('runs in quick succession each get a record of their own', () => {
  const dir = folder();
  const paths = ['first', 'second', 'third'].map((model) => record(undefined, dir, model) as string);
  expect(readdirSync(dir)).toEqual(Array(3).fill(expect.stringMatching(/^inquest-\d{8}-\d{6}(-\d)?\.jsonl$/)));
  expect(readFileSync(paths[0] as string, 'utf8')).toContain('first');
});

test('a run that never began leaves no record, and keeps an earlier one', () => {
  const dir = folder();
  const path = join(dir, 'run.jsonl');
  expect([record(undefined, dir), record(path, dir), ...readdirSync(dir)]).toEqual([undefined, undefined]);
  record(path, dir, 'earlier');
  record(path, dir);
  expect(readdirSync(dir)).toEqual(['run.jsonl']);
  expect(readFileSync(path, 'utf8')).toContain('earlier');
});
