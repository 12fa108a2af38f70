import { codeOf } from './failure.js';
import { type FailureRule, standing } from './rule.js';

export const clientParseError: FailureRule = {
  cause: 'client-parse-error',
  explain(open, evidence) {
    const unparsed = open.filter((one) => codeOf(one).startsWith('CLIENT_'));
    return standing(unparsed, evidence, (failures) => ({
      // Bad JSON may also be a gateway's page or a cut event.
      confidence: failures.some((one) => codeOf(one) === 'CLIENT_LIMIT') ? 'confirmed' : 'likely',
      facts: {},
      ruledOut: ['server-unreachable', 'client-timeout'],
    }));
  },
};
