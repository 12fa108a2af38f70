import { expect, test } from 'vitest';
import { CAUSE_IDS } from '../src/analysis/finding.js';
import { WORDS } from '../src/report/words/worded.js';

const INTRO = `# Causes

<!-- Made from the rules. After changing one, run: npx vitest run test/causes-doc.test.ts -u -->

A finding names one cause, with its evidence, the causes that it rules out, and a fix. Rules are deterministic.

| Confidence | Meaning |
|---|---|
| \`confirmed\` | The evidence states it or measures it directly |
| \`likely\` | The best explanation: its rivals are ruled out or far weaker |
| \`possible\` | It fits |
`;

function section(heading, kind) {
  const causes = [...CAUSE_IDS[kind], 'undetermined'].flatMap((cause) => {
    const words = WORDS[kind][cause];
    return words ? { ...words, cause } : [];
  });
  const rows = causes.map(
    ({ cause, title, signal }) => `| \`${cause}\` | ${title[0].toUpperCase()}${title.slice(1)} | ${signal} |`,
  );
  return [`## ${heading}`, '', '| Cause | Meaning | Signal |', '|---|---|---|', ...rows, ''].join('\n');
}

test('docs/causes.md says what the rules say', async () => {
  const sections = [
    section('Why a request failed', 'failure'),
    section('Why a request was slow', 'slow'),
    section("Why a run's numbers mislead", 'bias'),
  ];
  await expect([INTRO, ...sections].join('\n')).toMatchFileSnapshot('../docs/causes.md');
});
