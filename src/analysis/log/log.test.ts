import { describe, expect, test } from 'vitest';
import { finishImport } from '../../importers/bench/finish.js';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const NOON = Date.UTC(2025, 0, 1, 12);
const OOM = 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB';
const DEAD = 'vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue.';

/** Events as [second, kind, text], on lines 1, 2, 3. Stats as [prompt rate, generation rate, running, waiting, cache]. */
function logged(events, stats = [], more = {}) {
  return worded(
    analyse({
      setup: {},
      server: { kind: 'vllm' },
      requests: [],
      events: events.map(([second, kind, text], i) => ({ kind, text, atMs: second * 1000, line: i + 1 })),
      samples: stats.flatMap((row, i) => {
        if (row === undefined) return [];
        const [promptTokensPerSecond, generationTokensPerSecond, running, waiting = 0, kvUsage = 0.1] = row;
        return {
          atMs: i * 10_000,
          running,
          waiting,
          kvUsage,
          rates: { promptTokensPerSecond, generationTokensPerSecond },
        };
      }),
      log: { name: 'server.log', wallClockMs: NOON },
      ...more,
    }),
  );
}
const times = (count, row) => Array.from({ length: count }, (_, i) => row(i));
const causesOf = ({ findings }) =>
  findings.filter(({ kind }) => kind !== 'bias').map((f) => `${f.cause} ${f.confidence}`);
const noteIdsOf = ({ notes }) => notes.map(({ id }) => id);
const busy = times(4, () => [500, 300, 10]);

test('the command that would settle a refusal goes to the port in the log', () => {
  const events = [{ kind: 'response', status: 400, count: 5, atMs: 5000, line: 2 }];
  const { findings } = logged([], [], { events, log: { flags: { port: '8123' } } });
  expect(findings[0].fix).toContain('inquest bench --base-url http://127.0.0.1:8123');
});

describe('crashes', () => {
  test("a dead worker's executor error is an echo, not the exception to mend", () => {
    const { findings } = logged([
      [0, 'ready'],
      [90, 'engine-dead', 'Worker proc VllmWorker-0 died unexpectedly, shutting down executor.'],
      [91, 'exception', 'RuntimeError: Executor failed.'],
    ]);
    expect(findings[0].evidence[0]).toContain('VllmWorker-0 died');
    expect(findings[0].evidence[1]).toContain('killed');
    expect(findings[0].fix).toMatch(/^look for a kill.*dmesg/);
  });

  test('a death is put down to its first exception, not to an older error or an echo', () => {
    const analysis = logged([
      [0, 'ready'],
      [5, 'exception', 'KeyError: tool'],
      [90, 'exception', OOM],
      [90, 'engine-dead', DEAD],
      [91, 'exception', 'RuntimeError: NCCL error'],
      [92, 'shutdown'],
    ]);
    expect(causesOf(analysis)).toEqual(['engine-died confirmed']);
    expect(analysis.findings[0].evidence[0]).toMatch(/server\.log line 3, 12:01:30.*out of memory/);
    expect(analysis.findings[0].fix).toContain('--gpu-memory-utilization');
  });

  test('a death is reported though the benchmark counted every request a success', () => {
    const analysis = logged(
      [
        [0, 'ready'],
        [9, 'engine-dead', DEAD],
      ],
      [],
      { reported: { succeeded: 50, failed: 0 } },
    );
    expect(causesOf(analysis)).toEqual(['engine-died confirmed']);
  });

  test('engine errors after a stop signal are no death', () => {
    const analysis = logged([
      [0, 'ready'],
      [9, 'shutdown'],
      [9, 'engine-dead', DEAD],
    ]);
    expect(causesOf(analysis)).toEqual([]);
    expect(noteIdsOf(analysis)).toContain('orderly-stop');
  });

  test('memory that ran out and was survived is no death', () => {
    expect(causesOf(logged([[1, 'exception', OOM]], busy))).toEqual([]);
  });

  test('a failed start-up gives the length that would fit, and only a note once a later one served', () => {
    const small = 'ValueError: To serve at least one request with it, the estimated maximum model length is 9120.';
    const failed = [
      [0, 'starting'],
      [20, 'exception', 'ImportError: optional'],
      [30, 'exception', small],
      [31, 'startup-failed'],
    ];
    expect(causesOf(logged(failed))).toEqual(['server-unreachable confirmed']);
    expect(logged(failed).findings[0].fix).toContain('--max-model-len 9120');
    const mended = logged([...failed, [60, 'starting'], [90, 'ready']]);
    expect(causesOf(mended)).toEqual([]);
    expect(noteIdsOf(mended)).toContain('earlier-start-failed');
  });

  test('a detokenizer exception is named', () => {
    const analysis = logged([
      [0, 'ready'],
      [5, 'exception', 'IndexError: piece id is out of range.'],
    ]);
    expect(causesOf(analysis)).toEqual(['detokenizer-error confirmed']);
  });

  test.each([
    ['at the end', (i) => i >= 12, true],
    ['among successes', (i) => i % 3 === 0, false],
  ])('streams cut %s of an imported run', (_, isCut, died) => {
    const requests = times(20, (index) => ({
      ...{
        id: `${index}`,
        phase: 'measured',
        index,
        startMs: 0,
        firstTokenMs: 50,
        gapsMs: new Float32Array(9).fill(10),
      },
      imported: { unplaced: true, succeeded: !isCut(index), error: isCut(index) ? 'ClientPayloadError: cut' : '' },
    }));
    const analysis = analyse(finishImport({ setup: {}, server: {}, requests, reported: { tool: 'vllm' } }));
    expect(causesOf(analysis).includes('engine-died likely')).toBe(died);
  });
});

describe('commands and totals', () => {
  const bare = (reported, server = {}) => analyse({ setup: {}, server, requests: [], reported });

  test('traps are notes', () => {
    const analysis = bare(
      { flags: { result_filename: 'r.json' } },
      { flags: { uvicorn_log_level: 'error', disable_log_stats: true } },
    );
    expect(noteIdsOf(analysis)).toEqual(['result-not-saved', 'access-log-hidden', 'stats-disabled']);
    expect(causesOf(analysis)).toEqual(['undetermined possible']);
    expect(noteIdsOf(bare({ flags: { result_filename: 'r.json', save_result: true, save_detailed: true } }))).toEqual(
      [],
    );
  });
});

describe('error statuses', () => {
  const answer = (status, count, line) => ({ kind: 'response', status, count, line, atMs: line * 1000 });

  test('a death counts those that follow it, up to the next start', () => {
    const death = { kind: 'engine-dead', text: DEAD, line: 3, atMs: 3000 };
    const events = [
      answer(200, 50, 1),
      answer(500, 1, 2),
      death,
      answer(500, 7, 4),
      { kind: 'starting' },
      answer(500, 1, 6),
    ];
    expect(logged([], [], { events }).findings[0].evidence).toContain(
      'After it, 7 requests got HTTP 500 (from server.log line 4).',
    );
  });

  test('those too few for a finding get a note', () => {
    const { notes } = logged([], [], { events: [answer(200, 50, 1), answer(400, 9, 2), answer(404, 2, 3)] });
    expect(notes.find(({ id }) => id === 'stray-errors').text).toMatch(
      /: 2 with HTTP 404 .first at server.log line 3.\.$/,
    );
  });
});
