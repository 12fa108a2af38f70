import type { ServerFacts, Setup } from '../../record/run.js';
import type { Model } from '../model/model.js';
import type { Traffic } from '../model/traffic.js';
import { isPaced } from '../send-delays.js';
import type { Witnesses } from './witnesses.js';

/** One model on one server, between two of its restarts. A request is judged against its own replica alone. */
export interface Replica {
  setup: Setup;
  server: ServerFacts;
  traffic: Traffic;
  model: Model;
  witnesses: Witnesses;
  /** Nothing was generated on it before these requests, as far as the evidence shows. */
  isFresh: boolean;
}

/** Requests come at times of their own. Under a fixed concurrency or a burst, the crowd is what was asked for. */
export function isOpenLoop(setup: Setup): boolean {
  return isPaced(setup) || (setup.requestRate === undefined && !setup.maxConcurrency);
}
