// What was true of a run, from its scenario and the server's ledger. Nothing here reads the record or the analysis.

/** A delay of this length must be named. A fainter one may be. */
export const CLEAR_MS = 1000;
/** Likewise for steps that take this many times as long. */
export const CLEAR_SLOWDOWN = 2;

const FAILING = ['http-429', 'http-500', 'stream-error', 'cut', 'empty', 'closed-keepalive', 'gateway'];
const idOf = (index) => `r${index}`;
const sum = (entries, key) => entries.reduce((total, entry) => total + (entry[key] ?? 0), 0);

/**
 * Per cause: the requests that it `must` name, and those that it `may`. Undefined when the plant never struck.
 * A plant with `byRequest` has victims even where its cause is otherwise scored by name alone.
 */
function victimsOf({ cause, positions, culprits, byRequest }, all) {
  const where = (test) => all.filter(test).map(({ id }) => id);
  const served = ({ reason, struck }) =>
    ['stop', 'length'].includes(reason) && !struck.some((k) => FAILING.includes(k));
  const struckBy = (...kinds) => where(({ struck }) => struck.some((kind) => kinds.includes(kind)));
  const exactly = (ids) => (ids.length > 0 ? { must: ids, may: ids } : undefined);
  const slowedBy = (kind) => {
    const must = where((one) => one.struck.includes(kind) && served(one));
    return must.length > 0 ? { must, may: struckBy(kind) } : undefined;
  };
  const runWide = (happened) => (happened ? {} : undefined);

  switch (cause) {
    case 'context-length-exceeded':
      return exactly(where(({ id, reason }) => positions.map(idOf).includes(id) && !reason));
    case 'admission-rejected':
      return exactly(struckBy('http-429'));
    case 'server-error':
      return exactly(struckBy('http-500', 'stream-error'));
    case 'stream-cut':
      return exactly(struckBy('cut'));
    case 'empty-response':
      return exactly(struckBy('empty'));
    case 'stale-keepalive':
      return exactly(struckBy('closed-keepalive'));
    case 'proxy-interference':
      return exactly(struckBy('gateway'));
    case 'engine-died':
      return struckBy('die').length > 0 ? exactly(where((one) => !served(one))) : undefined;
    case 'client-timeout':
      return exactly(where((one) => one.struck.includes('stall') || !served(one)));
    case 'runaway-generation':
      return slowedBy('loop');
    case 'long-output': {
      const victims = slowedBy('long');
      return victims && exactly(victims.must.filter((id) => !struckBy('loop').includes(id)));
    }
    case 'stream-stall':
      return slowedBy('stall');
    case 'frontend-bottleneck':
      return struckBy('slow-frontend').length === all.length && !byRequest ? {} : slowedBy('slow-frontend');
    case 'cold-start': {
      const first = all.find(({ struck }) => struck.includes('cold-start'));
      if (!first) return undefined;
      const heldFor = (ms) => where(({ arrivedMs }) => (first.firstTokenMs ?? first.endMs) - arrivedMs > ms);
      return { must: byRequest ? heldFor(CLEAR_MS) : [], may: heldFor(0) };
    }
    case 'server-degrading': {
      const slowed = all.filter(({ slowdown }) => slowdown);
      if (slowed.length === 0) return undefined;
      // A request that was still running then shared the slower steps.
      const fromMs = Math.min(...slowed.map(({ scheduledMs }) => scheduledMs));
      return { must: where(({ slowdown }) => slowdown >= CLEAR_SLOWDOWN), may: where(({ endMs }) => endMs > fromMs) };
    }
    case 'prefill-interference': {
      const long = all.filter(({ id }) => culprits.map(idOf).includes(id));
      const during = (one) =>
        long.some((it) => it !== one && one.arrivedMs < it.firstTokenMs && one.endMs > it.scheduledMs);
      return where(during).length > 0 ? { must: [], may: where(during), culprits: culprits.map(idOf) } : undefined;
    }
    case 'queue-overload': {
      const queuedFor = (ms) => where(({ arrivedMs, scheduledMs }) => scheduledMs - arrivedMs > ms);
      if (queuedFor(500).length === 0) return undefined;
      // One that was scheduled before any request had ended cannot have waited for a slot.
      const firstEndMs = Math.min(...all.map(({ endMs }) => endMs));
      return byRequest ? { must: queuedFor(CLEAR_MS), may: where(({ scheduledMs }) => scheduledMs >= firstEndMs) } : {};
    }
    case 'kv-cache-pressure':
      return runWide(struckBy('preempted').length > 0);
    case 'engine-hang':
      return runWide(struckBy('hang').length > 0);
    case 'multi-token-chunks':
      return runWide(struckBy('chunks').length > 0);
    case 'prefix-cache-inflation':
      return runWide(sum(all, 'cachedTokens') > 0.5 * sum(all, 'promptTokens'));
    default:
      return positions ? exactly(positions.map(idOf)) : {};
  }
}

const FAILURE_CAUSES = [
  ...['context-length-exceeded', 'admission-rejected', 'server-error', 'stream-cut', 'empty-response'],
  ...['stale-keepalive', 'proxy-interference', 'engine-died', 'client-timeout', 'server-unreachable'],
  ...['auth-rejected', 'wrong-model-or-endpoint', 'invalid-request'],
];

/** `plants` are those that struck, with their victims. `also` holds every other cause that is true of the run. */
export function truthOf(scenario, ledger) {
  const { flags } = scenario;
  const count = flags['num-prompts'];
  const all = Array.from({ length: count }, (_, index) => ({ id: idOf(index), struck: [], ...ledger[idOf(index)] }));
  const plants = scenario.plants.flatMap((plant) => {
    const victims = victimsOf(plant, all);
    return victims ? [{ ...plant, ...victims }] : [];
  });
  // Every run here lasts seconds, and none has the thousand requests that a P99 needs.
  const also = ['too-few-samples', ...scenario.also];
  if (plants.some(({ cause }) => FAILURE_CAUSES.includes(cause))) also.push('survivor-bias');
  if (sum(all, 'cachedTokens') > 0.25 * sum(all, 'promptTokens')) also.push('prefix-cache-inflation');
  if (!flags['request-rate'] && !flags['ramp-up-strategy'] && (flags['max-concurrency'] ?? count) >= count) {
    also.push('burst-ttft');
  }
  return { plants, also };
}
