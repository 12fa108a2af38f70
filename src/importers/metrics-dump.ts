import { isServerSeries, METERED, RESPONSES, samplesOf } from '../dialects/from-series.js';
import { dialectOf } from '../dialects/index.js';
import { parseSeries, type Series } from '../prometheus/parse.js';
import { MAX_PIECES } from './limits.js';
import type { Piece, Reader } from './piece.js';

const STARTED = 'process_start_time_seconds';
const STARTS = [...METERED.flatMap(({ prefixes }) => prefixes), RESPONSES, STARTED];
const SERIES_LINE = new RegExp(`^ {0,8}(?:${STARTS.join('|')})`);
const MAX_SERIES = 200_000;

function pieceOf(series: Series[], line: number): Piece[] {
  const { samples, server } = samplesOf(series, 0);
  if (samples.length === 0) return [];
  const models = [...new Set(series.flatMap(({ labels }) => labels.model_name ?? []))];
  const piece: Piece = {
    kind: 'metrics',
    about: `a /metrics dump of ${dialectOf(server).name}`,
    line,
    serverStartS: series.find(({ name }) => name === STARTED)?.value,
    run: { samples, server: { ...server, ...(models.length > 0 && { models }) } },
  };
  return [piece];
}

/** One piece for each dump. A series that comes a second time begins the next dump. */
export function metricsReader(): Reader {
  const pieces: Piece[] = [];
  let dump = new Map<string, Series>();
  let firstLine = 1;

  function close(): Piece[] {
    if (pieces.length <= MAX_PIECES) pieces.push(...pieceOf([...dump.values()], firstLine));
    dump = new Map();
    return pieces;
  }

  function push(text: string, line: number): void {
    if (!SERIES_LINE.test(text)) return;
    const [series] = parseSeries(text, (name) => name === STARTED || isServerSeries(name));
    if (!series) return;
    const key = series.name + JSON.stringify(series.labels);
    if (dump.has(key)) close();
    if (dump.size === 0) firstLine = line;
    if (dump.size < MAX_SERIES) dump.set(key, series);
  }

  return { push, end: close };
}
