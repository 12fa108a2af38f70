import type { Address } from '../client/api.js';
import { isAlive } from '../client/probe.js';
import { createSender } from '../client/sender.js';
import { dialectOf } from '../dialects/index.js';
import { outcomeOf } from '../record/outcome.js';
import type { Phase, RequestRecord } from '../record/request.js';
import type { RunEnd, ServerFacts, StopReason } from '../record/run.js';
import { countAmong } from '../record/share.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Prompt } from '../workload/options.js';
import { watchClientLoad } from './client-load.js';
import { sleepUntil } from './clock.js';
import { countingAnswers } from './count-answers.js';
import { openFileWarning, readOpenFiles } from './open-files.js';
import type { BenchOptions } from './options.js';
import type { Plan, RunContext } from './plan.js';
import { callProfiler } from './profiler.js';
import { recheck } from './recheck.js';
import { type Sampling, startSampling } from './sample-server.js';
import { type Answers, sendConversations } from './send-conversations.js';
import { sendPrompts } from './send-prompts.js';
import { awaitStart, BUILD_LEAD_MS } from './start-together.js';
import { backlogOf, repeatsAmong, type Timed } from './timed.js';
import { describeFailure, watchFirstRequests } from './unusable.js';

/** llama.cpp announces keep-alive, yet closes the connection after a stream, which would lose the next request on it. */
function addressFor(server: ServerFacts, address: Address): Address {
  const chosen = Object.keys(address.headers).some((name) => name.toLowerCase() === 'connection');
  return dialectOf(server).reusesConnections || chosen
    ? address
    : { ...address, headers: { ...address.headers, connection: 'close' } };
}

/** Sends a plan's warm-ups, prompts and rechecks, and reports the run as entries. `tokenizer` counts answers that lack usage. */
export async function carryOut(
  plan: Plan,
  options: BenchOptions,
  context: RunContext,
  tokenizer?: Tokenizer,
): Promise<void> {
  const { clock, signal, onEntry, say } = context;
  const address = addressFor(plan.server, options.address);
  const own = createSender(address, options.endpoint, { now: clock.now, timeoutMs: options.requestTimeoutMs });
  const workers = options.workers
    ? await (await import('./workers/start.js')).startWorkers(own, address, options, context)
    : undefined;
  const sender = workers?.sender ?? own;
  const answers = countingAnswers(tokenizer, clock, (request) => onEntry({ type: 'request', request }));
  const carried: Answers = new Map();
  const { shard: share, startAtMs } = plan.setup;
  const startMs = startAtMs === undefined ? undefined : startAtMs - clock.epochMs;
  let anySucceeded = plan.readyCheck !== undefined && outcomeOf(plan.readyCheck) === 'succeeded';
  // The first requests may all name a missing adapter, while another is there.
  const hasAdapter = options.lora?.modules.some((name) => plan.server.models?.includes(name));

  /** `refusal` is set when the phase was cut short because the server refused all of its first requests. */
  async function send(phase: Phase, prompts: Prompt[], offsetsMs: Float64Array, timed?: Timed) {
    const stop = new AbortController();
    const interrupt = (): void => stop.abort();
    if (signal.aborted) interrupt();
    signal.addEventListener('abort', interrupt);
    const isHopeless = watchFirstRequests(offsetsMs);
    const tally: { ended: number; failed: number; begun: number; stopped?: StopReason; refusal?: RequestRecord } = {
      ended: 0,
      failed: 0,
      begun: 0,
    };
    function onRequest(request: RequestRecord): void {
      const outcome = outcomeOf(request);
      tally.ended++;
      if (outcome === 'failed') tally.failed++;
      anySucceeded ||= outcome === 'succeeded';
      const isOpening = (request.turn ?? 1) === 1;
      if (isOpening) tally.begun++;
      const isInDoubt = isOpening && !stop.signal.aborted && !anySucceeded && !(hasAdapter && request.status === 404);
      const place = countAmong(share, request.conversation ?? request.index);
      if (isInDoubt && isHopeless(place, request) && tally.begun < (timed?.count ?? offsetsMs.length)) {
        tally.refusal = request;
        tally.stopped = 'cannot-run';
      } else if (phase === 'measured' && !stop.signal.aborted) tally.stopped = context.reasonToStop?.(request);
      if (tally.stopped) stop.abort();
      answers.add(request);
    }
    const when = { offsetsMs, timed, share, notBeforeMs: phase === 'measured' ? startMs : undefined };
    const batch = { phase, model: plan.servedModel, kind: plan.server.kind, prompts, ...when, onRequest };
    const sending =
      phase === 'measured' && options.workload.multiTurn
        ? sendConversations(batch, options, sender, clock, stop.signal, carried)
        : sendPrompts(batch, options, sender, clock, stop.signal);
    // Only now, since the first bodies are built before the phase begins.
    const clientLoad = watchClientLoad(clock);
    const withWorkers = workers?.watchLoad();
    const span = { ...(await sending), client: clientLoad() };
    if (withWorkers) span.client = await withWorkers(span.client);
    signal.removeEventListener('abort', interrupt);
    await answers.settled();
    return { span, ...tally };
  }

  onEntry({ type: 'run', setup: plan.setup, server: plan.server });
  if (plan.readyCheck) onEntry({ type: 'request', request: plan.readyCheck });
  let sampling: Sampling | undefined;
  try {
    const openFiles = readOpenFiles();
    const shortage = openFiles && openFileWarning(plan, options.maxConcurrency, openFiles, share);
    if (shortage) say(shortage);
    const warmups = countAmong(share, plan.warmups.length);
    if (warmups > 0) {
      say(`Warming up with ${warmups} request${warmups === 1 ? '' : 's'}...`);
      const { ended, failed } = await send('warmup', plan.warmups, new Float64Array(warmups));
      if (failed > 0) say(`Warning: ${failed} of ${ended} warm-up${ended === 1 ? '' : 's'} failed.`);
    }
    if (startMs !== undefined) await awaitStart(startMs, context);
    const profiling = options.profile && !signal.aborted && (await callProfiler('start', options, context));
    const { metrics } = options;
    if (metrics) {
      sampling = await startSampling(metrics, context, (reason) => {
        if (metrics.expected) say(`Warning: --server-metrics gave no metrics (${reason}).`);
      });
    }
    if (startMs !== undefined) await sleepUntil(clock, startMs - BUILD_LEAD_MS, signal);
    if (!signal.aborted) context.onMeasuring?.();
    const { timed } = plan;
    const { span, ended, begun, failed, stopped, refusal } = await send(
      'measured',
      plan.prompts,
      plan.offsetsMs,
      timed,
    );
    sender.stop();

    const end: RunEnd = { ...span };
    if (timed) {
      end.planned = ended + backlogOf(plan.offsetsMs, timed, span.endMs - span.startMs, begun);
      end.repeatedRows = repeatsAmong(begun, countAmong(share, plan.prompts.length), timed, options);
      if (end.repeatedRows > 0) say(`${end.repeatedRows} of the ${begun} prompts sent repeated an earlier one.`);
    }
    if (stopped || signal.aborted) end.stopped = stopped ?? 'interrupted';
    if (refusal) {
      say(`Stopped, since the first requests to ${plan.setup.url} all failed: ${describeFailure(refusal)}`);
      if (plan.server.models?.length) say(`The server lists: ${plan.server.models.join(', ')}`);
    }
    await sampling?.finish();
    if (failed > 0 && !signal.aborted) {
      const alive = await isAlive(options.address, signal);
      if (!signal.aborted) end.serverAlive = alive;
    }
    onEntry({ type: 'end', end });
    if (profiling) await callProfiler('stop', options, context);
    await recheck(
      { ...plan, server: { ...sampling?.server(), ...plan.server } },
      end,
      options,
      sender,
      context,
      carried,
    );
  } finally {
    sampling?.stop();
    sender.stop();
    await workers?.close();
  }
}
