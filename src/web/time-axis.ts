// The time axis that the lanes and the server's panels share: its ticks, its zoom and what is marked on it.
import type uPlot from 'uplot';
import type { Mark } from '../analysis/marks.js';
import type { Range } from '../report/panels.js';
import { colourOf } from './theme.js';
import { timeLabel } from './units.js';

export interface TimeAxis {
  range: Range;
  /** When the run's clock read 0. With it, ticks give the time of day. */
  epochMs?: number;
  /** Without it, they count from here. */
  originMs: number;
  marks: readonly Mark[];
  gaps: readonly Range[];
  restartsMs: readonly number[];
  /** With no range, shows everything again. */
  onZoom(range?: Range): void;
}

const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
const STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...SECONDS.map((seconds) => seconds * 1000),
  ...[1, 2, 7, 14, 30, 90, 365, 3650].map((days) => days * 86_400_000),
];

export function timeTicks(axisOf: () => TimeAxis): uPlot.Axis {
  return {
    incrs: STEPS_MS,
    space: 84,
    splits: (_plot, _axis, fromMs, toMs, stepMs) => {
      const { epochMs, originMs } = axisOf();
      const shiftMs =
        epochMs === undefined ? -originMs : epochMs - new Date(epochMs + fromMs).getTimezoneOffset() * 60_000;
      const firstMs = Math.ceil((fromMs + shiftMs) / stepMs) * stepMs - shiftMs;
      return Array.from({ length: Math.floor((toMs - firstMs) / stepMs) + 1 }, (_, i) => firstMs + i * stepMs);
    },
    values: (_plot, ticks, _axis, _space, stepMs) => {
      const { epochMs, originMs, range } = axisOf();
      // A wide chart and a narrow one take different steps, but must show one unit.
      const inSeconds = epochMs === undefined && range.toMs - range.fromMs < 20 * 60_000;
      return ticks.map((atMs) => timeLabel(atMs - originMs, epochMs, inSeconds ? Math.min(stepMs, 1000) : stepMs));
    },
  };
}

/** `+` and `-` zoom about `atMs`, and `0` shows everything. Says whether the key was one of these. */
export function zoomByKey(key: string, { range, onZoom }: TimeAxis, atMs = (range.fromMs + range.toMs) / 2): boolean {
  const factor = key === '+' || key === '=' ? 0.5 : key === '-' ? 2 : undefined;
  if (key === '0') onZoom();
  else if (factor) onZoom({ fromMs: atMs - (atMs - range.fromMs) * factor, toMs: atMs + (range.toMs - atMs) * factor });
  return key === '0' || factor !== undefined;
}

export function canvasFont(sizePx: number, weight = 400): string {
  return `${weight} ${sizePx * devicePixelRatio}px ${colourOf('--font')}`;
}

/** Shades the server's silences, and rules its restarts and the findings. */
export function drawMarks(plot: uPlot, { range, gaps, restartsMs, marks }: TimeAxis): void {
  const { ctx, bbox } = plot;
  const px = devicePixelRatio;
  const xOf = (atMs: number) => plot.valToPos(Math.min(Math.max(atMs, range.fromMs), range.toMs), 'x', true);
  const isInView = (atMs: number) => atMs >= range.fromMs && atMs <= range.toMs;
  const rule = (x: number, colour: string, dash: number[]) => {
    ctx.strokeStyle = colour;
    ctx.setLineDash(dash.map((length) => length * px));
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
  };
  ctx.save();
  ctx.lineWidth = px;
  ctx.textAlign = 'center';
  ctx.textBaseline = 'middle';
  ctx.font = canvasFont(11);
  for (const gap of gaps) {
    const [left, right] = [xOf(gap.fromMs), xOf(gap.toMs)];
    ctx.fillStyle = colourOf('--gap');
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = colourOf('--muted');
    if (right - left > 66 * px) ctx.fillText('no metrics', (left + right) / 2, bbox.top + bbox.height - 12 * px);
  }
  let labelledX = -Infinity;
  for (const x of restartsMs.filter(isInView).map(xOf)) {
    rule(x, colourOf('--muted'), [1, 3]);
    if (x - labelledX < 44 * px) continue;
    ctx.fillStyle = colourOf('--muted');
    ctx.fillText('restart', Math.min(x, bbox.left + bbox.width - 12 * px), bbox.top - 8 * px);
    labelledX = x;
  }
  ctx.font = canvasFont(10, 700);
  // Numbers that would overlap stand side by side, from the newest back.
  labelledX = Infinity;
  const inView = marks.filter(({ atMs }) => isInView(atMs)).sort((a, b) => a.atMs - b.atMs || a.finding - b.finding);
  for (const [place, mark] of [...inView.entries()].reverse()) {
    const colour = colourOf(mark.kind === 'failure' ? '--bad' : '--warn');
    ctx.globalAlpha = 0.5;
    rule(xOf(mark.atMs), colour, []);
    ctx.globalAlpha = 1;
    const x = Math.min(Math.max(xOf(mark.atMs), bbox.left + (4 + 17 * Math.min(place, 3)) * px), labelledX - 17 * px);
    // In a crowd, a number far from its rule would mislead.
    if (xOf(mark.atMs) - x > 52 * px || x < bbox.left) continue;
    labelledX = x;
    ctx.fillStyle = colour;
    ctx.beginPath();
    ctx.roundRect(x - 8 * px, bbox.top - 17 * px, 16 * px, 16 * px, (mark.kind === 'failure' ? 3 : 8) * px);
    ctx.fill();
    ctx.fillStyle = colourOf('--surface');
    ctx.fillText(String(mark.finding + 1), x, bbox.top - 8.5 * px);
  }
  ctx.restore();
}
