import { hasFullAccount } from '../../record/holds.js';
import { benchLineOf } from '../bench-line.js';
import type { Evidence } from '../evidence.js';
import { whole } from '../phrases.js';
import { exclusionsOf } from './arithmetic.js';
import { type FailureRule, type Inference, quotesOf } from './rule.js';

/** An answer of this many tokens takes minutes. */
const ROOMY_CONTEXT = 16_000;

/** The round number that a count of successes falls just short of. People ask for round numbers of prompts. */
function nearRoundOf(succeeded: number): number | undefined {
  if (succeeded < 20 || [10, 16, 25].some((step) => succeeded % step === 0)) return undefined;
  const step = 10 ** Math.floor(Math.log10(succeeded));
  return Math.min(Math.ceil(succeeded / step) * step, 2 ** Math.ceil(Math.log2(succeeded)));
}

/** Settings or the start of a run, and nothing of how it went. */
function hasNoOutcome({ run, known, metrics }: Evidence): boolean {
  const hasFigure = Object.values(metrics).some((value) => value !== null);
  const hasWatched = run.samples?.length || run.events?.length || run.log || run.setup.epochMs !== undefined;
  return known.succeeded === null && !hasFigure && !hasWatched;
}

function ofSettings({ run }: Evidence): Inference {
  const { maxModelLen = 0 } = run.server;
  const mayRunAway = maxModelLen >= ROOMY_CONTEXT && run.reported === undefined;
  return {
    title: 'Settings alone cannot show why a request failed or was slow',
    confidence: 'possible',
    evidence: [
      'The evidence has no result, no error and no stats line.',
      ...(mayRunAway
        ? [
            `If a few requests take minutes, check first for runaway generation: with no max_tokens, an answer may fill the context of ${whole(maxModelLen)} tokens. Its finish reason is then "length".`,
          ]
        : []),
    ],
    fix: `give inquest diagnose the server's log too, or measure it: ${benchLineOf(run)}${run.reported ? '' : ' --request BODY.json'}`,
  };
}

export const undetermined: FailureRule = {
  cause: 'undetermined',
  title: 'cause undetermined',
  signal: 'No cause fits, or several fit equally. The fix names the evidence that would settle it.',
  explain(open, { run }) {
    if (!hasFullAccount(run)) return undefined;
    return {
      failures: open,
      confidence: 'possible',
      evidence: quotesOf(open),
      fix: `the logs of the server and of any gateway would settle it: look for request ${open[0]?.request.id}.`,
    };
  },
  infer(losses, evidence) {
    const { run, known } = evidence;
    const { failures, count } = losses;
    const rerun = benchLineOf(run);
    if (count === null) {
      if (hasNoOutcome(evidence)) return ofSettings(evidence);
      const round = nearRoundOf(known.succeeded ?? 0);
      if (round === undefined || (known.succeeded ?? 0) < 0.8 * round) return undefined;
      return {
        title: 'Some requests may have failed',
        confidence: 'possible',
        evidence: [
          `${whole(known.succeeded ?? 0)} succeeded, just short of ${whole(round)}. The evidence does not say how many were sent.`,
        ],
        fix: 'give inquest diagnose the bench command or the result file too: either has the number sent.',
      };
    }
    const { lines, ruledOut } = exclusionsOf(losses, evidence);
    const detailed = run.reported?.tool === 'sglang' ? '--output-details' : '--save-result --save-detailed';
    const isOfLog = failures.some(({ loose }) => loose?.from === 'log');
    const others = isOfLog
      ? 'read the body of one such response'
      : failures.length > 0
        ? "add the server's log, which has the reason"
        : `add the server's log, or rerun with ${detailed}`;
    return {
      confidence: 'possible',
      evidence: [
        ...(failures.length > 0 ? quotesOf(failures) : ['The evidence counts them, and keeps no error text.']),
        ...lines,
      ],
      ruledOut,
      fix: `${others}. Or run this, which keeps each error and its cause: ${rerun}`,
    };
  },
};
