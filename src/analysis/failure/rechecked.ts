import type { RequestRecord } from '../../record/request.js';
import type { Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { placeOf, plural, whole } from '../phrases.js';
import { recheckOf } from '../recheck.js';

const BLAMES_INPUT = new Set(['context-length-exceeded', 'invalid-request']);

/** A server that broke for good also fails every recheck, so the input is blamed only if it served others later. */
function servedOthersSince(failed: RequestRecord[], evidence: Evidence): boolean {
  const firstMs = failed.reduce((least, { endMs = Infinity }) => Math.min(least, endMs), Infinity);
  return (
    evidence.succeeded.some(({ endMs = -Infinity }) => endMs > firstMs) ||
    evidence.failures.some(({ request }) => recheckOf(evidence, request) === 'passes-alone')
  );
}

/** Adds what a failure's rechecks showed. */
export function withRechecks(finding: Finding, evidence: Evidence): Finding {
  const failed = finding.requests.filter((request) => recheckOf(evidence, request) === 'fails-alone');
  const passed = finding.requests.filter((request) => recheckOf(evidence, request) === 'passes-alone');
  const resent = failed.length + passed.length;
  if (resent === 0) return finding;
  const adding = (line: string, changes: Partial<Finding> = {}): Finding => ({
    ...finding,
    evidence: [...finding.evidence, `Resent alone, ${line}`],
    ...changes,
  });
  const some = (requests: RequestRecord[]): string => `${whole(requests.length)} of ${plural(resent, 'request')}`;
  const blamesInput = BLAMES_INPUT.has(finding.cause);

  if (failed.length === 0) {
    return adding(`${some(passed)} succeeded, so it takes load or chance, not just the input.`, {
      confidence: blamesInput ? 'possible' : finding.confidence,
      fix: `${finding.fix} If a lower --max-concurrency ends it, load is the trigger.`,
    });
  }
  const place = placeOf(failed, evidence.run);
  if (passed.length > 0) return adding(`${some(failed)} failed again (${place}), and the rest succeeded.`);
  if (!servedOthersSince(failed, evidence)) {
    return adding(`${some(failed)} failed again, so load is not the cause. No other request has succeeded since.`);
  }
  const first = placeOf(failed.slice(0, 1), evidence.run);
  // Only a line of a file can be sent by itself.
  const how =
    failed[0]?.line === undefined ? `run again with the same --seed and watch ${first}` : `send only ${first}`;
  return adding(`${some(failed)} failed again, so the input triggers it, not the load.`, {
    confidence: blamesInput && finding.confidence === 'possible' ? 'likely' : finding.confidence,
    fix: `${finding.fix} To reproduce it, ${how}.`,
  });
}
