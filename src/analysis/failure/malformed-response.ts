import { byEpisode, type FailureRule } from './rule.js';

export const malformedResponse: FailureRule = {
  cause: 'malformed-response',
  explain(open, evidence) {
    const unread = open.filter(({ request, status }) => request.transportError?.kind === 'malformed' && !status);
    return byEpisode(unread, evidence, () => ({ confidence: 'confirmed', facts: {} }));
  },
};
