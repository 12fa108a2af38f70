// What the server's gauges and log add to a finding, and the fixes for a queue, whether or not requests are in view.

import type { Action } from '../../analysis/finding.js';
import type { Logged, LoggedHang } from '../../analysis/sampled/logged.js';
import type { GaugeFacts, Still } from '../../analysis/sampled/queues.js';
import { actionOf, spell } from '../../dialects/actions.js';
import { dialectOf } from '../../dialects/index.js';
import { duration, percent, plural, span, whole } from './phrases.js';
import { cite, momentOf } from './places.js';
import type { Voice } from './voice.js';

export const HANG_FIX =
  "while it hangs, dump the workers' stacks (py-spy dump --pid PID, or gdb where the server is not Python) and check any links between GPUs; then restart the server. /health may still answer 200.";

const AFTER_ALARMS = {
  'gave-up': [],
  resumed: ['Tokens came again later, as they do after a compilation or one very long prefill.'],
  silent: ['No token came afterwards.'],
  starting: ['It may have been starting, and compiling looks the same.'],
};

export function gaugeSentences(facts: GaugeFacts, { run }: Voice): string[] {
  const { mostWaiting, running, kvUsage, samples, waiting, engines } = facts;
  const sentences = [
    `The server showed up to ${whole(mostWaiting)} waiting` +
      (running ? `, with ${span(running)} running` : '') +
      (kvUsage ? ` and the KV cache ${span(kvUsage, percent)} full` : '') +
      `, in ${plural(samples, 'sample')}.`,
  ];
  if (waiting && samples > 1) {
    const parts = waiting.stretches > 1 ? `, in ${whole(waiting.stretches)} stretches` : '';
    sentences.push(`It began ${momentOf(waiting.fromMs, run)} and lasted about ${duration(waiting.lastedMs)}${parts}.`);
  }
  if (engines)
    sentences.push(`Only ${whole(engines.queued)} of ${engines.all} engines had this queue: check the routing.`);
  return sentences;
}

export function preemptionSentence({ count, first }: Logged, { run }: Voice): string {
  return cite(`The log shows at least ${plural(count, 'preemption')}, the first`, first, run);
}

export function compilationSentence({ count, first }: Logged, { run }: Voice): string {
  return cite(`The log shows ${plural(count, 'compilation')} after start-up`, first, run);
}

export function loggedHangSentences({ count, first, gaveUp, outcome }: LoggedHang, { run }: Voice): string[] {
  return [
    cite(count > 1 ? `The first of ${plural(count, 'warning')}` : 'The server said', first, run),
    ...(gaveUp && count > 1 && gaveUp.line !== first.line ? [cite('Then it gave up', gaveUp, run)] : []),
    ...AFTER_ALARMS[outcome],
  ];
}

/** From the actions of `moreSlots`, and any on the client that send less. `slots` is the limit that was reached. */
export function queueFix(actions: readonly Action[] = [], slots?: number): string {
  const client = actions.filter(({ on }) => on === 'client');
  const [running, context] = actions.filter(({ on }) => on === 'server');
  const less = `send less${client.length > 0 ? ` (${spell(...client)})` : ''}, or add replicas`;
  if (running === undefined) return slots ? `${less}: the KV cache has no room for more slots.` : `${less}.`;
  if (context?.value !== undefined) return `serve with ${spell(running, context)}, ${less}.`;
  return `serve with ${spell(running)}${context ? ` (and raise ${spell(context)} in step)` : ''}, ${less}.`;
}

export function moreCacheOf({ run: { server } }: Voice): string {
  const { remedies, cacheGrowsWithGpus } = dialectOf(server);
  const ways = remedies.moreCache.map((way) => `${way[0]?.value === undefined ? 'a higher ' : ''}${spell(...way)}`);
  return `${ways.join(', ')}${cacheGrowsWithGpus ? ', or more GPUs' : ''}`;
}

export function cacheFix(voice: Voice): string {
  return `enlarge the cache (${moreCacheOf(voice)}), or run fewer or shorter sequences at once (${spell(actionOf(voice.run.server, 'running'))}).`;
}

export const queueTitle = (slots?: number): string =>
  slots ? `queued for the server's ${plural(slots, 'slot')}` : 'more load than the server can take';

export function stillSentence({ running, waiting, samples }: Still, who = 'The server'): string {
  return `${who} showed ${whole(running)} running${waiting > 0 ? ` and ${whole(waiting)} waiting` : ''} with no token processed, in ${plural(samples, 'sample')}: it was neither idle nor generating.`;
}

export function frontSentence(
  { meanTtftMs, frontMs }: Record<'meanTtftMs' | 'frontMs', number>,
  { ttft }: Voice,
): string {
  return `Of the server's own mean ${ttft} of ${duration(meanTtftMs)}, ${duration(frontMs)} (${percent(frontMs / meanTtftMs)}) was neither queue nor prefill.`;
}

export function frontFix(actions: Action[], hasMedia: boolean): string {
  return `give the API server more CPU and processes${actions.length > 0 ? ` (${spell(...actions)})` : ''}${hasMedia ? ', or send fewer pixels and frames' : ''}.`;
}

export function smallerStepsFix(actions: Action[]): string {
  return `prefill in smaller steps (${spell(...actions) || 'a smaller batch of tokens'}), or give long prompts a server of their own.`;
}
