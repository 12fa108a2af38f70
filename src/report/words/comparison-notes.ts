// What the reader of a comparison should know, though it stops no verdict.
import type { Analysis } from '../../analysis/analyse.js';
import type { Comparison } from '../../analysis/compare/compare.js';
import { FIGURES } from '../../analysis/finding.js';
import { namesOf } from './comparison.js';
import { fileNameOf, list, plural } from './phrases.js';

/** What may differ on purpose, since it is what is being compared. */
const SUBJECTS: Record<string, (analysis: Analysis) => string | undefined> = {
  'The model': ({ run }) => run.setup.modelId ?? run.setup.model,
  'The server': ({ run: { server } }) => server.kind && [server.kind, server.version].join(' ').trim(),
  'The dataset file': ({ run }) => fileNameOf(run.setup.workload?.path),
  'The client': ({ run }) => (run.reported ? (run.reported.tool ?? 'another tool') : 'inquest'),
};

function sideNotes(name: string, runs: Analysis[], leftOut: number): string[] {
  const doubts = runs.flatMap(({ trust }) => FIGURES.flatMap((figure) => trust[figure].causes));
  return [
    leftOut > 0 && `Left out of ${name}: ${plural(leftOut, 'run')} that did not finish.`,
    doubts.length > 0 && `Some figures of ${name} are in doubt (${list([...new Set(doubts)])}): see inquest diagnose.`,
    runs.some(({ run }) => run.setup.isolation === 'none') &&
      `Nothing kept the runs of ${name} from warming its cache.`,
  ].filter((note) => note !== false);
}

function countNotes(base: number, next: number): string[] {
  const advice = 'Make 5 a side with inquest bench --num-runs 5.';
  if (base === 1 && next === 1) return [`One run a side is too little to tell a change from noise. ${advice}`];
  if (Math.min(base, next) === 1) {
    return [`${base === 1 ? 'BASE' : 'NEW'} has one run, so its noise is taken to be the other side's. ${advice}`];
  }
  return Math.min(base, next) === 2 ? [`Two runs say little about the noise, so intervals are wide. ${advice}`] : [];
}

function simulationNotes(base: Analysis[], next: Analysis[]): string[] {
  const [inBase, inNext] = [base, next].map((runs) => runs.some(({ run }) => run.server.simulated));
  if (inBase && inNext) return ['The server is simulated: these figures describe no real model.'];
  return inBase || inNext
    ? [`The server of ${inBase ? 'BASE' : 'NEW'} is simulated: its figures describe no real model.`]
    : [];
}

export function comparisonNotes(comparison: Comparison & { sharesFile?: boolean }): string[] {
  const { base, next, leftOut, unshared, failures, sharesFile } = comparison;
  const subjects = Object.entries(SUBJECTS).flatMap(([name, read]) => {
    const [before, after] = [base, next].map((runs) => list([...new Set(runs.flatMap((one) => read(one) ?? []))], 3));
    return before && after && before !== after ? `${name} is ${before} in BASE, and ${after} in NEW.` : [];
  });
  const keys = unshared.map(({ key }) => key);
  const labels = namesOf(keys, 6);
  return [
    ...(sharesFile ? ['One file is on both sides.'] : []),
    ...simulationNotes(base, next),
    ...countNotes(base.length, next.length),
    ...subjects,
    ...sideNotes('BASE', base, leftOut.base),
    ...sideNotes('NEW', next, leftOut.next),
    ...(labels ? [`Not measured alike on both sides, so not compared: ${labels}.`] : []),
    ...(failures ? [] : ['Failures are not compared: a side does not say how many requests it sent.']),
  ];
}
