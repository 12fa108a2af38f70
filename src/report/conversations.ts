import { conversationCountsOf, type TurnFigures, turnFiguresOf } from '../analysis/conversations.js';
import type { Evidence } from '../analysis/evidence.js';
import { spell } from '../dialects/actions.js';
import { dialectOf } from '../dialects/index.js';
import { stacked, tableBlocks } from '../terminal/table.js';
import type { TurnTable } from './page-types.js';
import { paragraph } from './paragraph.js';
import { duration, percent, plural, whole } from './words/phrases.js';

/** A longer table shows its first rows and its last. */
const MOST_ROWS = 12;

const shown = (value: number | undefined, format: (value: number) => string): string =>
  value === undefined ? '-' : format(value);
const milliseconds = (ms: number): string => ms.toFixed(2);

const COLUMNS: Record<string, (turn: TurnFigures) => string> = {
  Turn: ({ turn }) => String(turn),
  Succeeded: ({ counts }) => `${counts.succeeded}/${counts.planned}`,
  'Mean input': ({ inputTokens }) => shown(inputTokens, whole),
  Cached: ({ cachedShare }) => shown(cachedShare, percent),
  'Median TTFT': ({ ttftMs }) => shown(ttftMs?.median, milliseconds),
  'P99 TTFT': ({ ttftMs }) => shown(ttftMs?.p99, milliseconds),
  'Median TPOT': ({ tpotMs }) => shown(tpotMs?.median, milliseconds),
};

/** Nothing for a run that held no conversations. */
export function turnTableOf(evidence: Evidence): TurnTable | undefined {
  const { thinkMs } = evidence.run.setup;
  if (thinkMs === undefined || evidence.counts.succeeded === 0) return undefined;
  const turns = turnFiguresOf(evidence);
  const { planned, completed } = conversationCountsOf(evidence);
  const think = thinkMs > 0 ? `${duration(thinkMs)} of think time` : 'no think time';
  const { server } = evidence.run;
  const { reportCachedTokens } = dialectOf(server).remedies;
  const hidesCache =
    reportCachedTokens && server.prefixCaching && turns.every(({ cachedShare }) => cachedShare === undefined);
  return {
    heading: `${whole(completed)} of ${plural(planned, 'conversation')} completed, with ${think}. Times in ms.`,
    head: Object.keys(COLUMNS),
    rows: turns.map((turn) => Object.values(COLUMNS).map((cell) => cell(turn))),
    advice: hidesCache ? `For the cached share, serve with ${spell(...reportCachedTokens)}.` : undefined,
  };
}

/** The table of turns and a blank line. */
export function renderTurns(evidence: Evidence, verbose = false, columns = Infinity): string {
  const table = turnTableOf(evidence);
  if (!table) return '';
  const { heading, head, rows, advice } = table;
  const blocks = tableBlocks([head, ...rows], columns);
  const hidden = rows.length - MOST_ROWS + 1;
  const gap = `... ${hidden} more turns: --verbose prints them`;
  const lines = stacked(
    blocks.map((block) => (verbose || hidden <= 1 ? block : block.toSpliced(MOST_ROWS - 1, hidden, gap))),
  );
  if (advice) lines.push(...paragraph(advice, '', columns));
  return `${[...paragraph(heading, '', columns), ...lines].join('\n')}\n\n`;
}

/** Why requests are unfinished though nothing stopped the run. Empty when none are. */
export function unsentNotices(evidence: Evidence): string[] {
  const { run, counts } = evidence;
  const { abandonedTurns } = conversationCountsOf(evidence);
  const ranOut = run.setup.durationMs !== undefined && run.end !== undefined && !run.end.stopped;
  const waiting = ranOut ? counts.unfinished - abandonedTurns : 0;
  const were = (count: number): string => (count === 1 ? 'was' : 'were');
  return [
    abandonedTurns > 0 &&
      `${plural(abandonedTurns, 'later turn')} ${were(abandonedTurns)} never sent: a turn that fails leaves no answer to carry forward.`,
    waiting > 0 &&
      `${plural(waiting, 'request')} came due and ${were(waiting)} still waiting for a slot when --duration ran out.`,
  ].filter((notice) => notice !== false);
}

export type ConversationsReport = ReturnType<typeof conversationsReport>;

export function conversationsReport(evidence: Evidence) {
  const { thinkMs } = evidence.run.setup;
  if (thinkMs === undefined) return null;
  const { abandonedTurns, ...counts } = conversationCountsOf(evidence);
  const perTurn = turnFiguresOf(evidence).map(({ turn, counts, ttftMs, tpotMs, ...tokens }) => ({
    turn,
    counts,
    mean_input_tokens: tokens.inputTokens ?? null,
    mean_output_tokens: tokens.outputTokens ?? null,
    cached_share: tokens.cachedShare ?? null,
    mean_ttft_ms: ttftMs?.mean ?? null,
    median_ttft_ms: ttftMs?.median ?? null,
    p99_ttft_ms: ttftMs?.p99 ?? null,
    mean_tpot_ms: tpotMs?.mean ?? null,
    median_tpot_ms: tpotMs?.median ?? null,
    p99_tpot_ms: tpotMs?.p99 ?? null,
  }));
  return { ...counts, abandoned_turns: abandonedTurns, think_ms: thinkMs, per_turn_metrics: perTurn };
}
