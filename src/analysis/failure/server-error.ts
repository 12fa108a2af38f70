import { type FailureRule, landmarkOf, quotesOf } from './rule.js';

export const serverError: FailureRule = {
  cause: 'server-error',
  title: 'the server reported an error',
  signal: 'A 5xx, an error event inside a 200, or finish reason `abort` or `error`, that no narrower cause explains.',
  explain(open, { run }) {
    // TGI answers 424 when generation fails.
    const failures = open.filter(({ status = 0, inStream }) => status >= 500 || status === 424 || inStream);
    if (failures.length === 0) return undefined;
    const stayedUp = run.end?.serverAlive === true;
    if (
      failures.every(
        ({ request, words }) => request.transportError?.code === 'LOST_EVENT' && words === request.errorBody,
      )
    ) {
      return {
        failures,
        confidence: 'possible',
        evidence: ['The client met an event with no "choices", as an error inside a 200 is, and dropped its words.'],
        fix: "give inquest diagnose the server's log, which has them.",
      };
    }
    return {
      failures,
      confidence: 'confirmed',
      evidence: [...quotesOf(failures), ...(stayedUp ? ['The server stayed up.'] : [])],
      ruledOut: stayedUp ? ['engine-died'] : [],
      fix: `read the server's log around ${landmarkOf(failures)}.`,
    };
  },
};
