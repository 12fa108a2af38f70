// The page of `inquest watch`.
import { render } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Range } from '../../report/panels.js';
import '../style.css';
import '../components.css';
import '../xy-plot.css';
import '../requests.css';
import './live.css';
import { ThemeButton } from '../theme.js';
import { Board } from './board.js';
import { Controls } from './controls.js';
import { Notices, StatusBadge } from './status.js';
import { DEFAULT_SECONDS, queryOf, useLive, type View, viewOf } from './use-live.js';

const LEAST_ZOOM_MS = 100;

function App() {
  // The view is in the address, so a range can be bookmarked and Back undoes a zoom.
  const [view, setView] = useState(() => viewOf(location.search));
  const [isPaused, setPaused] = useState(false);
  const seconds = useRef(DEFAULT_SECONDS);
  if ('seconds' in view) seconds.current = view.seconds;
  const live = useLive(view, isPaused);
  const { state } = live;

  const show = (next: View) => {
    if (queryOf(next) !== queryOf(view)) history.pushState(null, '', `?${queryOf(next)}`);
    setView(next);
    setPaused(false);
  };
  const goLive = () => show({ seconds: seconds.current });
  useEffect(() => {
    const follow = () => {
      setView(viewOf(location.search));
      setPaused(false);
    };
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  const epochMs = state?.epochMs ?? Date.now();
  const zoom = useMemo(
    () => (range?: Range) => {
      if (!range) goLive();
      else if (range.toMs - range.fromMs >= LEAST_ZOOM_MS)
        show({ from: epochMs + range.fromMs, to: epochMs + range.toMs });
    },
    [epochMs, view],
  );

  const title = state?.page.runs[0]?.title;
  useEffect(() => {
    document.title = title ? `${title} · Inquest watch` : 'Inquest watch';
    if (state) document.body.dataset.ready = '';
  }, [title, state === undefined]);

  return (
    <main class="page">
      <header class="live-header">
        <div class="identity">
          <div class="toolbar">
            <h1>{title || 'Inquest watch'}</h1>
            <StatusBadge {...live} held={isPaused ? 'Paused' : 'seconds' in view ? undefined : 'Fixed range'} />
          </div>
          {state && (
            <p class="muted addresses">
              {state.baseUrl && (
                <span>
                  Server <code>{state.baseUrl}</code>
                </span>
              )}
              {state.source.kind === 'prometheus' && (
                <span>
                  Prometheus <code>{state.source.url}</code>
                </span>
              )}
              {state.proxyUrl && (
                <span>
                  Proxy <code>{state.proxyUrl}</code>
                  {state.stopLoops && ', stops loops'}
                </span>
              )}
            </p>
          )}
        </div>
        <Controls
          view={view}
          shown={{ from: epochMs + (state?.fromMs ?? -1000 * DEFAULT_SECONDS), to: epochMs + (state?.toMs ?? 0) }}
          hasHistory={state?.source.kind === 'prometheus'}
          isPaused={isPaused}
          onView={show}
          onPause={() => setPaused(true)}
          onLive={goLive}
        />
        <ThemeButton />
      </header>
      <Notices {...live} />
      {state ? (
        <Board state={state} isFollowing={'seconds' in view} onZoom={zoom} />
      ) : (
        !live.problem && <p class="empty">Loading…</p>
      )}
      {state?.recordPath && (
        <footer class="muted">
          Record: <code>{state.recordPath}</code>
        </footer>
      )}
    </main>
  );
}

render(<App />, document.getElementById('app') as HTMLElement);
