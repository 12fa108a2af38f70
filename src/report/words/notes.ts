import type { Note } from '../../analysis/notes.js';
import type { Run } from '../../record/run.js';
import { MAX_SHARDS_NAMED, shardsNamed } from './bias/client.js';
import { duration, list, percent, plural, whole } from './phrases.js';
import { cite, whereOf } from './places.js';

const listed = (all: string[]): string =>
  all.slice(0, MAX_SHARDS_NAMED).join(', ') + (all.length > MAX_SHARDS_NAMED ? ', and more' : '');
const most = (count: number): string => (count > 0 ? `at most ${whole(count)}` : 'none');

export function noteText(note: Note, run: Run): string {
  switch (note.id) {
    case 'late-shard':
      return `Started late, after the first shard: ${listed(note.shards.map(({ index, byMs }) => `shard ${index} by ${duration(byMs)}`))}.`;
    case 'clock-skew': {
      const skews = note.shards.map(
        ({ index, byMs }) => `shard ${index} is about ${duration(Math.abs(byMs))} ${byMs > 0 ? 'ahead' : 'behind'}`,
      );
      return `Clock skew, by the server's Date header: ${listed(skews)}. The merge corrects it to about a second. Set the clocks with NTP.`;
    }
    case 'clocks-unchecked':
      return `The server gave no usable Date header to ${shardsNamed(note.shards)}, so the merge takes their time on trust.`;
    case 'one-shard':
      return `This is shard ${note.index}/${note.count} alone, and the server's metrics count every shard's requests. Give all the records to inquest diagnose for the whole run.`;
    case 'late-start':
      return `The run started ${duration(note.lateMs)} late for its --start-at.`;
    case 'workers-lost':
      return `The client lost ${plural(note.threads, 'worker thread')} during the run. Any requests held there count as unfinished, which is no fault of the server's.`;
    case 'server-idle':
      return `The server was idle, not hung: nothing ran or waited in ${plural(note.samples, 'sample')}. If any request was sent in that time, it never reached the engine.`;
    case 'server-calm': {
      const cache = note.kvUsage > 0 ? `, and the KV cache at most ${percent(note.kvUsage)} full` : '';
      return `In ${plural(note.samples, 'sample')}, the server had ${most(note.running)} running and ${most(note.waiting)} waiting${cache}.`;
    }
    case 'earlier-start-failed':
      return cite('A start-up failed before the one that served', note.event, run);
    case 'orderly-stop':
      return `The server was told to stop (${whereOf(note.event, run)}). The engine errors after that are no crash.`;
    case 'context-truncated':
      return cite(
        `The server cut a prompt or context to fit ${plural(note.times, 'time')}, with no error to the client`,
        note.event,
        run,
      );
    case 'stray-errors': {
      const strays = note.statuses.map(
        ({ status, count, line }) => `${whole(count)} with HTTP ${status} (first at ${whereOf({ line }, run)})`,
      );
      return `The log has failed requests too few to argue a cause from: ${list(strays)}.`;
    }
    case 'fewer-than-asked':
      return `The benchmark counted ${plural(note.ended, 'request')}, though num_prompts is ${whole(note.asked)}. That is right only if the dataset gave no more.`;
    case 'result-not-saved':
      return `vLLM wrote no result file: it ignores ${list(note.flags)} without --save-result. Add --save-result --save-detailed.`;
    case 'errors-not-saved':
      return "The result file keeps each request's error only with --save-detailed.";
    case 'access-log-hidden':
      return `${note.flag} hides every access line, the 400s too, so a refused request may leave no trace in the log. Serve without it.`;
    case 'stats-disabled':
      return "--disable-log-stats removes the stats lines and the engine's /metrics, which show queues, the KV cache and hangs. Serve without it.";
    case 'requests-not-logged':
      return `No request is logged by its id, so the log cannot say which ones were hit. Serve ${note.isOff ? 'without' : 'with'} ${note.flag}.`;
    case 'doubled-path':
      return 'The endpoint is appended to --base-url, so requests go to /v1/v1/. Drop /v1 from --base-url.';
    case 'template-applied-twice':
      return 'Both the client and the server apply the chat template to a custom dataset sent to openai-chat. Add --skip-chat-template.';
    case 'one-token-answers':
      return 'With --skip-tokenizer-init, a custom dataset asks for one token an answer. Give it a tokenizer.';
    case 'slots-below-load':
      return `The test keeps ${note.maxConcurrency} requests in flight and one engine runs ${note.slots} at once, so TTFT includes the wait for a slot.`;
  }
}
