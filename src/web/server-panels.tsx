import { useMemo } from 'preact/hooks';
import type { Panel, Panels } from '../report/panels.js';
import { list } from '../report/words/phrases.js';
import { Chart } from './chart.js';
import type { TimeAxis } from './time-axis.js';

const IDLE: Partial<Record<Panel['name'], string>> = {
  e2el: 'No answer ended in this range',
  tpot: 'No tokens in this range',
  ttft: 'No first token in this range',
  prefix: 'No prompts in this range',
};

export function ServerPanels({ panels: { atMs, panels }, time }: { panels: Panels; time: TimeAxis }) {
  const offered = useMemo(() => panels.filter(({ series }) => series.length > 0), [panels]);
  const missing = panels
    .filter(({ series }) => series.length === 0)
    .map(({ title }) => title.replace(/^.[a-z]/, (start) => start.toLowerCase()));
  return (
    <>
      <div class="grid panels">
        {offered.map((panel) => (
          <Chart key={panel.name} panel={panel} atMs={atMs} time={time} empty={IDLE[panel.name]} />
        ))}
      </div>
      {missing.length > 0 && <p class="muted">The server gave no figures for {list(missing)}.</p>}
    </>
  );
}
