// Where one request's time went: in all, and beyond its peers'.
import { type LanePhase, PHASES } from '../analysis/lanes.js';
import type { Part } from '../analysis/ledger/entry.js';
import type { PageRun, RequestExtra } from '../report/page-types.js';
import { plural } from '../report/words/phrases.js';
import { msText } from './requests.js';

type Bar = [label: string, ms: number, colour: string];

/** What a part is called when it saved time. */
const GAINS: Partial<Record<Part, string>> = { extra_tokens: 'Fewer tokens', slower_pace: 'Faster pace' };

const PART_LOOKS: Record<Part, [label: string, colour: string]> = {
  client_wait: ['Before sending', '--phase-client-wait'],
  connect: ['Connecting', '--phase-client-wait'],
  queue: ['Queued', '--phase-queue'],
  prefill: ['Prefill', '--phase-prefill'],
  extra_tokens: ['Extra tokens', '--phase-decode'],
  slower_pace: ['Slower pace', '--phase-decode'],
  stalls: ['Stalls', '--phase-stall'],
};

function Bars({ bars, isSigned }: { bars: Bar[]; isSigned?: boolean }) {
  const longestMs = Math.max(...bars.map(([, ms]) => ms), 0.001);
  return (
    <dl class="time-bars">
      {bars.map(([label, ms, colour]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class="track">
            {ms > 0 && <span style={{ width: `${(100 * ms) / longestMs}%`, background: `var(${colour})` }} />}
          </dd>
          <dd class="number">{(ms < 0 ? '−' : isSigned ? '+' : '') + msText(Math.abs(ms))}</dd>
        </div>
      ))}
    </dl>
  );
}

const PHASE_LABELS: Record<LanePhase, string> = {
  'client-wait': 'Before sending',
  queue: 'Queued',
  prefill: 'Prefill',
  decode: 'Decode',
  stall: 'Stalled',
  loop: 'Repeating',
  failed: 'Until it failed',
  silent: 'No token seen',
  whole: 'Answered whole',
};

/** The phases of its lane, each added up. */
function phasesOf({ lanes }: PageRun, row: number): Bar[] {
  const spans = lanes.spans[row] ?? [];
  return PHASES.flatMap((phase, place): Bar[] => {
    const ms = spans.reduce((total, value, i) => (i % 2 === 1 && spans[i - 1] === place ? total + value : total), 0);
    return ms > 0 ? [[PHASE_LABELS[phase], ms, `--phase-${phase}`]] : [];
  });
}

function Excess({ excessMs = {}, peers }: RequestExtra) {
  const leastMs = Math.max(...Object.values(excessMs)) / 200;
  const parts = (Object.entries(excessMs) as [Part, number][]).filter(([, ms]) => Math.abs(ms) >= leastMs);
  if (!peers || peers.count === 0 || parts.length === 0) return null;
  const who = peers.identical ? `its ${plural(peers.count, 'identical peer')}` : 'a comparable request';
  return (
    <>
      <h4>
        Beyond the {msText(peers.tookMs)} of {who}
      </h4>
      <Bars
        isSigned
        bars={parts.map(([part, ms]) => [(ms < 0 && GAINS[part]) || PART_LOOKS[part][0], ms, PART_LOOKS[part][1]])}
      />
    </>
  );
}

export function TimeSpent({ run, row }: { run: PageRun; row: number }) {
  const phases = phasesOf(run, row);
  const [firstPhase = -1, firstMs = 0] = run.lanes.spans[row] ?? [];
  const tookMs = run.requests.tookMs[row] ?? Infinity;
  const beyondMs = phases.reduce((total, [, ms]) => total + ms, 0) - tookMs;
  const beganLate = PHASES[firstPhase] === 'client-wait' && Math.min(firstMs, beyondMs) > tookMs / 100;
  return (
    <>
      {phases.length > 0 ? <Bars bars={phases} /> : <p class="empty">No time of this request is on record.</p>}
      {beganLate && <p class="muted">This counts from when it was due. "Took" counts from when it began.</p>}
      <Excess {...run.extras[row]} />
    </>
  );
}
