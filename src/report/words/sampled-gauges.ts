// What the server's gauges and log add to a finding, whether or not its requests are in view.
import { momentOf } from '../../analysis/log/events.js';
import { duration, percent, plural, span, whole } from '../../analysis/phrases.js';
import type { GaugeFacts } from '../../analysis/sampled/queues.js';
import type { Run } from '../../record/run.js';

export function gaugeSentences(facts: GaugeFacts, { run }: { run: Run }): string[] {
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
