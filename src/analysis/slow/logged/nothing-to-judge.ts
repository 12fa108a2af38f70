// Evidence that holds no measurement, such as a command line: what to fetch next.

import type { Claim } from '../../bridge.js';
import type { Evidence } from '../../evidence.js';
import { whole } from '../../phrases.js';

/** An answer that may fill a context of this size can run for minutes. */
const ROOMY_CONTEXT = 16_000;

export function nothingToJudge({ run, metrics, timeline, known }: Evidence): Claim | undefined {
  const hasFigures = known.succeeded !== null || Object.values(metrics).some((value) => value);
  const hasTraffic = run.events?.some(({ kind }) => kind !== 'starting' && kind !== 'exception');
  if (run.requests.length > 0 || run.end || hasFigures || hasTraffic || timeline.points.length > 0) return undefined;
  const { maxModelLen = 0, kind = 'vllm' } = run.server;
  const thrown = run.events?.find((event) => event.kind === 'exception');
  const port = { sglang: 30_000, 'llama.cpp': 8080 }[kind as string] ?? 8000;
  return {
    summary: 'Nothing here shows how any request went: cause undetermined',
    confidence: 'possible',
    evidence: [
      thrown
        ? 'There is an exception, but nothing shows whether it ended a request, the server or neither.'
        : 'It says how things were set up, and holds no result, stats line or metric.',
      ...(maxModelLen >= ROOMY_CONTEXT
        ? [
            `If only some requests are slow, suspect runaway generation first: a chat with no max_tokens may write until it fills the context of ${whole(maxModelLen)} tokens.`,
          ]
        : []),
    ],
    fix: `pass the server's whole log, or run this while it happens: curl -s http://127.0.0.1:${run.server.flags?.port ?? port}/metrics | inquest diagnose -`,
    requests: [],
  };
}
