import type { CauseOf } from '../../../analysis/finding.js';
import { isSampled } from '../../../analysis/sampled/rules.js';
import type { UndeterminedFacts } from '../../../analysis/slow/undetermined.js';
import { sampledWords } from '../sampled.js';
import type { Words } from '../voice.js';
import { longOutput, longPrompt, runawayGeneration } from './lengths.js';
import { askingMetrics, shareOf, slowWords } from './loss.js';
import { engineHang, prefillInterference, serverDegrading, slowDecode, streamStall } from './streams.js';
import { clientConnectionCap, coldStart, frontendBottleneck, kvCachePressure, queueOverload } from './waits.js';

const undetermined = slowWords<UndeterminedFacts>(
  'cause undetermined',
  'The lost time is placed, but no cause fits it. The fix names the evidence that would settle it.',
  ({ facts: { variant, isStreamed, requestId, loss } }, { run, isApp, firstToken }) => {
    const share = shareOf(loss);
    const logs = `look for request ${requestId} in the logs of any gateway${run.log ? '' : ' and of the server'}, which would settle it.`;
    const stream = `a streamed answer${isApp ? ', or watch with --stop-loops,' : ''} would tell a wait from a slow pace or a long answer.`;
    const [went, settle] = {
      connect: [`Connecting took ${share}.`, "the server's listen backlog and a packet capture would settle it."],
      wait: [
        `Waiting for the ${firstToken} took ${share}.`,
        askingMetrics(run, "give Inquest the server's /metrics, which would tell a queue from a slow front end.") ||
          logs,
      ],
      prefill: [
        `Prefill, of a prompt no longer than the others, took ${share}.`,
        run.log
          ? 'a profile of the server would settle it.'
          : "the server's log would show a compilation or other traffic.",
      ],
      whole: [`The answer came whole, which hides what took ${share}.`, stream],
      unanswered: isStreamed
        ? ['No token has come.', logs]
        : ['No response has begun. An unstreamed answer hides its progress.', stream],
    }[variant] as [string, string];
    const mayRecheck =
      !isApp && run.setup.workload && !run.reported && !run.requests.some(({ phase }) => phase === 'recheck');
    return {
      evidence: [went],
      fix: `${settle}${mayRecheck ? ' --recheck all would tell the input from the load.' : ''}`,
    };
  },
);

/** A cause that the server's samples show with no request in view has sentences of its own. */
const orSampled = (words: Words): Words => ({
  ...words,
  say: (finding, voice) => (isSampled(finding) ? sampledWords(finding, voice) : words.say(finding, voice)),
});

export const SLOW_WORDS: Record<CauseOf<'slow'> | 'undetermined', Words> = {
  'runaway-generation': orSampled(runawayGeneration),
  'long-output': longOutput,
  'cold-start': orSampled(coldStart),
  'engine-hang': orSampled(engineHang),
  'kv-cache-pressure': orSampled(kvCachePressure),
  'prefill-interference': orSampled(prefillInterference),
  'long-prompt': longPrompt,
  'queue-overload': orSampled(queueOverload),
  'client-connection-cap': orSampled(clientConnectionCap),
  'stream-stall': streamStall,
  'server-degrading': serverDegrading,
  'slow-decode': slowDecode,
  'frontend-bottleneck': orSampled(frontendBottleneck),
  undetermined: orSampled(undetermined),
};
