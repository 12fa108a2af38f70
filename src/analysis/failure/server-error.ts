import { causesIf } from '../finding.js';
import { codeOf } from './failure.js';
import { stayedUp } from './outages.js';
import { byEpisode, type FailureRule } from './rule.js';

export interface ServerErrorFacts {
  /** The client dropped the error's words. */
  isUnworded: boolean;
  stayedUp: boolean;
}

export const serverError: FailureRule<ServerErrorFacts> = {
  cause: 'server-error',
  explain(open, evidence) {
    // TGI answers 424 when generation fails.
    const errors = open.filter(({ status = 0, inStream }) => status >= 500 || status === 424 || inStream);
    return byEpisode(errors, evidence, (failures) => {
      const isUnworded = failures.every((one) => codeOf(one) === 'LOST_EVENT' && one.words === one.request.errorBody);
      const isUp = stayedUp(failures, evidence);
      const confidence = isUnworded ? 'possible' : 'confirmed';
      return { confidence, facts: { isUnworded, stayedUp: isUp }, ruledOut: causesIf(isUp, 'engine-died') };
    });
  },
};
