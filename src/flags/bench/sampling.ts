import type { BenchOptions } from '../../bench/options.js';
import type { WorkloadOptions } from '../../workload/options.js';
import { grouped } from '../table.js';
import { integer, JSON_OBJECT, number, SWITCH } from '../values.js';
import type { Reading } from './reading.js';

/** Each is sent under its own name in snake_case. Ranges differ between servers, so the server judges them. */
const BODY_FLAGS = {
  temperature: { type: number(), help: "Sampling temperature. Default, as for those below: the server's." },
  'top-p': { type: number(), help: 'Sample from this share of the probability.' },
  'top-k': { type: integer(), help: 'Sample from this many tokens.' },
  'min-p': { type: number(), help: "Drop tokens below this share of the likeliest one's probability." },
  'frequency-penalty': { type: number(), help: 'Penalise a token by how often it has appeared.' },
  'presence-penalty': { type: number(), help: 'Penalise a token that has appeared.' },
  'repetition-penalty': { type: number(), help: 'Penalise tokens of the prompt and the answer so far.' },
  logprobs: { type: integer({ min: 0 }), help: 'Log probabilities to return for each token. Completions only.' },
};

export const SAMPLING_FLAGS = grouped('Generation', {
  'ignore-eos': { type: SWITCH, help: 'Generate to the full output length. Always on for random and timed_trace.' },
  ...BODY_FLAGS,
  'extra-body': { type: JSON_OBJECT, help: 'Merged over the request body. Also --extra-body.KEY VALUE.' },
});

export function readSampling(
  { values, noEffect }: Reading<typeof SAMPLING_FLAGS>,
  { chat, dataset, chatTemplateKwargs }: WorkloadOptions,
): Pick<BenchOptions, 'ignoreEos' | 'extraBody'> {
  const extra = values['extra-body'] ?? {};
  const body: Record<string, unknown> = {};
  if (chat && chatTemplateKwargs) body.chat_template_kwargs = chatTemplateKwargs;
  for (const name of Object.keys(BODY_FLAGS) as (keyof typeof BODY_FLAGS)[]) {
    if (chat && name === 'logprobs') noEffect([name], 'it is sent only to a completions route');
    else if (values[name] !== undefined) body[name.replaceAll('-', '_')] = values[name];
  }
  const overridden = Object.keys(body).filter((key) => Object.hasOwn(extra, key));
  noEffect(
    overridden.map((key) => key.replaceAll('_', '-')),
    '--extra-body sets the same key',
  );
  return {
    ignoreEos: values['ignore-eos'] || ['random', 'timed_trace'].includes(dataset.name),
    extraBody: { ...body, ...extra },
  };
}
