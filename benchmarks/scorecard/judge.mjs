// Needs no build, so that tests can judge what the source says.
import { truthOf } from './truth.mjs';

// Rounding up makes the blame exact below ten requests.
const BLAME_SHARE = 0.9;

const brief = (ids) => ids.slice(0, 6).join(' ') + (ids.length > 6 ? ` and ${ids.length - 6} more` : '');

/** What is amiss with the requests that a cause was given, if anything. */
function blameFault({ must, may, culprits }, findings, requests) {
  if (!may) return undefined;
  const blamed = [...new Set(findings.flatMap((finding) => finding.requests))];
  const innocent = blamed.filter((id) => !may.includes(id));
  const missed = must.filter((id) => !blamed.includes(id));
  if (blamed.length === 0) return 'blames no request';
  if (blamed.length - innocent.length < BLAME_SHARE * blamed.length) return `also blames ${brief(innocent)}`;
  if (must.length - missed.length < BLAME_SHARE * must.length) return `leaves out ${brief(missed)}`;
  const delayers = requests.filter(({ id }) => blamed.includes(id)).flatMap((request) => request.delayed_by);
  if (culprits && !culprits.some((id) => delayers.includes(id))) return `delayed_by lacks ${brief(culprits)}`;
  return undefined;
}

/** Holds one run's JSON report against the truth. */
export function judge({ plants, also }, { findings, requests, trust }, healthy) {
  function isTrue(finding) {
    if (finding.cause === 'undetermined' || also.includes(finding.cause)) return true;
    const plant = plants.find(({ cause }) => cause === finding.cause);
    if (!plant?.may) return plant !== undefined;
    // The right cause on mostly the wrong requests is a wrong finding.
    return finding.requests.filter((id) => plant.may.includes(id)).length * 2 >= finding.requests.length;
  }
  const untrue = findings.filter((finding) => !isTrue(finding));
  const outcomes = plants.map((plant) => {
    const named = findings.filter(({ cause }) => cause === plant.cause);
    const fault = named.length > 0 ? blameFault(plant, named, requests) : 'not named';
    const rival =
      findings.find(({ kind, requests }) => kind !== 'bias' && requests.some((id) => plant.must?.includes(id))) ??
      untrue[0] ??
      findings.find(({ cause, kind }) => kind !== 'bias' && !plants.some((other) => other.cause === cause));
    const namedAs = named.length === 0 ? (rival?.cause ?? 'nothing') : fault ? 'wrong requests' : plant.cause;
    return { cause: plant.cause, tell: plant.tell, fault, namedAs };
  });
  const alarms = [
    ...findings.filter(({ cause }) => cause !== 'too-few-samples').map(({ cause, summary }) => `${cause}: ${summary}`),
    ...Object.keys(trust).flatMap((figure) => (trust[figure].verdict === 'invalid' ? [`${figure} is invalid`] : [])),
  ];
  return {
    outcomes,
    wrong: untrue.filter(({ confidence }) => confidence !== 'possible'),
    alarms: healthy ? alarms : undefined,
  };
}

/** Judges the report of a scenario that was played. */
export function judgePlayed({ scenario, ledger, frozeMs }, report) {
  const truth = truthOf(scenario, ledger);
  const unstruck = scenario.plants.length - truth.plants.length;
  return { scenario, frozeMs, unstruck, ...judge(truth, report, scenario.plants.length === 0) };
}
