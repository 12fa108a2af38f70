import { benchFlag, byEpisode, type FailureRule } from './rule.js';

export interface AuthFacts {
  othersPassed: boolean;
}

export const authRejected: FailureRule<AuthFacts> = {
  cause: 'auth-rejected',
  explain(open, evidence) {
    const refused = open.filter(({ status, body }) => status === 401 || (status === 403 && body.form === 'api'));
    const othersPassed = evidence.counts.succeeded > 0;
    return byEpisode(refused, evidence, (failures) => ({
      confidence: !othersPassed || failures.every(({ status }) => status === 401) ? 'confirmed' : 'likely',
      facts: { othersPassed },
      actions: othersPassed ? [] : benchFlag(evidence, '--api-key'),
    }));
  },
};
