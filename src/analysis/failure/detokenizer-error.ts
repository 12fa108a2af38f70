import type { Run } from '../../record/run.js';
import { crashesOf } from '../log/crashes.js';
import { countOf, duringRun, eventsOf, type LogLine, lineOf } from '../log/events.js';
import { ABOUT_A_REQUEST, DETOKENIZER } from '../log/exceptions.js';
import { type FailureRule, standing } from './rule.js';

export interface DetokenizerFacts {
  thrown?: { first: LogLine; count: number; isFatal: boolean };
}

/** The "invalid prefix" warning, after which the request goes on, is left out. So are SGLang's health checks. */
function thrownOf(run: Run): DetokenizerFacts['thrown'] {
  const thrown = duringRun(eventsOf(run, 'exception'), run).filter(
    ({ text = '' }) => DETOKENIZER.test(text) && !ABOUT_A_REQUEST.test(text) && !/health check|heartbeat/i.test(text),
  );
  // SGLang names the process that threw, where the exception itself may not.
  for (const { root, notice } of crashesOf(run))
    if (root && notice?.text?.startsWith('DetokenizerManager') && !thrown.includes(root)) thrown.push(root);
  const isFatal = crashesOf(run).some(({ root }) => root !== undefined && thrown.includes(root));
  return thrown[0] && { first: lineOf(thrown[0]), count: countOf(thrown), isFatal };
}

export const detokenizerError: FailureRule<DetokenizerFacts> = {
  cause: 'detokenizer-error',
  explain(open, evidence) {
    const failures = open.filter(({ body }) => DETOKENIZER.test(body.message));
    return standing(failures, evidence, () => ({ confidence: 'confirmed', facts: { thrown: thrownOf(evidence.run) } }));
  },
  infer(_losses, { run }) {
    const thrown = thrownOf(run);
    return thrown && { confidence: 'confirmed', facts: { thrown } };
  },
};
