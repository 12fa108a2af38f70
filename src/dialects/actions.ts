// A fix as data, and as text to paste.
import type { ServerFacts } from '../record/run.js';
import { type Action, type SettingName, serve } from './dialect.js';
import { dialectOf } from './index.js';

/** Sets one of a server's settings, within the bounds that it accepts. Every server has `context` and `running`. */
export function actionOf(server: ServerFacts, name: 'context' | 'running', value?: number): Action;
export function actionOf(server: ServerFacts, name: SettingName, value?: number): Action | undefined;
export function actionOf(server: ServerFacts, name: SettingName, value?: number): Action | undefined {
  const setting = dialectOf(server).settings[name];
  if (setting === null) return undefined;
  if (value === undefined) return serve(setting.name);
  const least = setting.coversRunning ? (server.maxNumSeqs ?? 0) : 0;
  const most = setting.withinContext ? server.maxModelLen : setting.most;
  return serve(setting.name, Math.min(Math.max(value, least), most ?? Infinity));
}

/** Makes a server prefill in smaller steps. Empty where no setting does so safely. */
export function smallerStepsOf(server: ServerFacts): Action[] {
  const { smallerSteps } = dialectOf(server).remedies;
  const size = smallerSteps && actionOf(server, 'stepTokens', smallerSteps.tokens);
  return size ? [size, ...smallerSteps.also] : [];
}

/** `--flag 8`, `--switch`, `VARIABLE=8`, or the flag that adds a field to each request. With no value, the name alone. */
export function spell(...actions: Action[]): string {
  const spelled = actions.map(({ on, setting, value }) => {
    if (value === undefined) return setting;
    if (setting.startsWith('-')) return value === true ? setting : `${setting} ${value}`;
    return on === 'request' ? `--extra-body '{"${setting}": ${JSON.stringify(value)}}'` : `${setting}=${value}`;
  });
  return spelled.join(' ');
}
