// Serves one scenario at a time, and keeps a ledger of what the server did to each measured request.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { parentPort } from 'node:worker_threads';
import { startSimulatedServer } from '../../dist/server/start.js';
import { startGateway } from './gateway.mjs';

let stop;

async function start(scenario) {
  const ledger = {};
  const lag = monitorEventLoopDelay({ resolution: 20 });
  function entryOf(id) {
    const name = /^(?:cmpl-|chatcmpl-)?(r\d+)(?:-0)?$/.exec(id)?.[1];
    if (name) ledger[name] ??= { struck: [] };
    return ledger[name] ?? { struck: [] };
  }
  function onEvent({ type, atMs, progress, reason }) {
    if (type === 'queued') lag.enable();
    if (type === 'preempted') entryOf(progress.request.id).struck.push('preempted');
    if (type !== 'finished') return;
    const { request, arrivedMs, scheduledMs, firstTokenMs, cachedTokens, outputTokens } = progress;
    const times = { arrivedMs, scheduledMs, firstTokenMs, endMs: atMs };
    const tokens = { promptTokens: request.prompt.length, cachedTokens, outputTokens };
    Object.assign(entryOf(request.id), times, tokens, { reason });
  }
  function onStrike({ id, fault }) {
    entryOf(id).struck.push(fault.kind);
    if (fault.kind === 'degrade') entryOf(id).slowdown = fault.times;
  }
  const faults = { plant: scenario.faults, seed: scenario.server.seed, onStrike };
  const server = await startSimulatedServer({ ...scenario.server, model: 'simulated', port: 0, faults, onEvent });
  const gateway =
    scenario.gateway && (await startGateway(server.url, scenario.gateway, (id) => entryOf(id).struck.push('gateway')));
  if (scenario.closed) await server.close();
  stop = async () => {
    const frozeMs = Math.round(lag.max / 1e6);
    lag.disable();
    gateway?.close();
    await server.close();
    return { ledger, frozeMs };
  };
  return (gateway ?? server).url;
}

// A scenario starts a server and is answered with its URL. `null` stops it, and is answered with the ledger.
parentPort.on('message', async (scenario) => parentPort.postMessage(await (scenario ? start(scenario) : stop())));
