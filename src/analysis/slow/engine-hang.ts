import { outcomeOf } from '../../record/outcome.js';
import type { Run } from '../../record/run.js';
import type { Claim, Confidence } from '../bridge.js';
import { momentOf } from '../log/events.js';
import { duration, plural, whole } from '../phrases.js';
import { highest } from './load/episodes.js';
import { type Freeze, freezesOf } from './load/freezes.js';
import { isExplainedByLog, withLoggedHang } from './logged/hang.js';
import type { SlowRule } from './rule.js';

/** No single prefill step or compilation is expected to take longer. */
const SURELY_STUCK_MS = 60_000;
/** A shorter silence that Ctrl-C ended may have been a prefill, or about to end. */
const INTERRUPTED_MS = 3000;

const FIX =
  "while it hangs, dump the workers' stacks (py-spy dump --pid PID) and check the links between GPUs; then restart the server. /health may still answer 200.";

function confidenceOf({ streams, still, resumed, fromMs, toMs }: Freeze, count: number, { end }: Run): Confidence {
  if (streams === 0) return toMs - fromMs >= SURELY_STUCK_MS || (!resumed && still.length >= 3) ? 'likely' : 'possible';
  if (still.length > 0) return 'confirmed';
  if (!resumed && end?.stopped === 'interrupted' && toMs - fromMs < INTERRUPTED_MS) return 'possible';
  return !resumed || (streams >= 3 && count <= 2) ? 'likely' : 'possible';
}

function sentencesOf({ streams, still, resumed, requests, engine }: Freeze): string[] {
  const sentences: string[] = [];
  if (streams > 0) {
    const stopped =
      streams === 1 ? 'The one open stream stopped' : `All ${whole(streams)} open streams stopped together`;
    sentences.push(`${stopped}, and no request got a token ${resumed ? 'until it was over' : 'again'}.`);
  }
  if (still.length > 0) {
    const waiting = highest(still, 'waiting');
    sentences.push(
      `${engine === undefined ? 'The server' : `Engine ${engine}`} showed ${whole(highest(still, 'running'))} running` +
        `${waiting > 0 ? ` and ${whole(waiting)} waiting` : ''} with no token processed, in ${plural(still.length, 'sample')}: ` +
        'it was neither idle nor generating.',
    );
  } else
    sentences.push(
      "A stalled proxy or network looks the same: the token counters in the server's /metrics would tell.",
    );
  const failed = requests.filter((request) => outcomeOf(request) === 'failed').length;
  if (failed > 0) sentences.push(`${plural(failed, 'request')} failed meanwhile.`);
  if (resumed) sentences.push('No prompt long enough to explain it was prefilled in that time.');
  else if (streams === 0)
    sentences.push('One very long prefill or a compilation would end by itself: a later sample would tell.');
  return sentences;
}

export const engineHang: SlowRule = {
  cause: 'engine-hang',
  title: 'the engine hung',
  signal:
    'Every stream stops at once with no long prompt to explain it, or requests are running while the token counters stand still, or a watchdog in the log says so.',
  find(evidence, _earlier, open) {
    const freezes = freezesOf(evidence).filter((freeze) => !isExplainedByLog(freeze, evidence.run));
    const [longest] = freezes;
    if (longest === undefined) return withLoggedHang(undefined, evidence, FIX);
    const lasted = `${longest.resumed ? '' : 'at least '}${duration(longest.toMs - longest.fromMs)}`;
    const frozenMs = freezes.reduce((total, { fromMs, toMs }) => total + toMs - fromMs, 0);
    const caught = new Set(freezes.flatMap(({ requests }) => requests));
    for (const { request, mainPart, excessMs } of open) {
      if (mainPart === 'extra_tokens' || excessMs[mainPart] > 3 * frozenMs) caught.delete(request);
    }
    const repeats =
      freezes.length > 1 ? `, and was the longest of ${freezes.length} that took ${duration(frozenMs)} in all` : '';
    const claim: Claim = {
      summary: `No token came for ${lasted} with requests running: the engine hung`,
      confidence: confidenceOf(longest, freezes.length, evidence.run),
      evidence: [`It began ${momentOf(longest.fromMs, evidence.run)}${repeats}.`, ...sentencesOf(longest)],
      ruledOut: ['runaway-generation', 'queue-overload', ...(longest.resumed ? ['prefill-interference'] : [])],
      fix: FIX,
      requests: evidence.measured.filter((request) => caught.has(request) && outcomeOf(request) === 'succeeded'),
    };
    return withLoggedHang(claim, evidence, FIX);
  },
};
