import type { Command } from '../table.js';
import { CONVERSATION_FLAGS } from './conversations.js';
import { DATASET_FLAGS } from './dataset.js';
import { EVIDENCE_FLAGS } from './evidence.js';
import { LOAD_FLAGS } from './load.js';
import { OUTPUT_FLAGS } from './output.js';
import { POOLING_FLAGS } from './pooling.js';
import { SAMPLING_FLAGS } from './sampling.js';
import { SERVER_FLAGS } from './server.js';
import { SHARD_FLAGS } from './shards.js';
import { UNSUPPORTED_FLAGS } from './unsupported.js';

const FLAGS = {
  ...UNSUPPORTED_FLAGS,
  ...SERVER_FLAGS,
  ...LOAD_FLAGS,
  ...SHARD_FLAGS,
  ...EVIDENCE_FLAGS,
  ...DATASET_FLAGS,
  ...POOLING_FLAGS,
  ...CONVERSATION_FLAGS,
  ...SAMPLING_FLAGS,
  ...OUTPUT_FLAGS,
};

export const BENCH_COMMAND: Command<typeof FLAGS> = {
  name: 'bench',
  usage: '[serve] [flags]',
  summary:
    'Load-test an OpenAI-compatible server and give the cause of every failed request. ' +
    'Takes the flags of vllm bench serve, with underscores or as any unique prefix.',
  flags: FLAGS,
  maxPositionals: 1,
  examples: [
    {
      about: 'Random prompts, 8 at a time, to the model on port 8000',
      command: 'inquest bench --num-prompts 100 --max-concurrency 8',
    },
    {
      about: 'Your own prompts as chat, 5 a second, with a result file',
      command:
        'inquest bench --backend openai-chat --dataset-name custom --dataset-path prompts.jsonl ' +
        '--num-prompts 50 --request-rate 5 --result-filename result.json',
    },
    {
      about: 'In CI: a JSON report, and exit code 3 if any request fails',
      command: 'inquest bench --num-prompts 100 --json --fail-on failure',
    },
  ],
  footer:
    'Exit codes: 0 it ran; 1 it could not run, or no request succeeded; 2 bad flags or input, and nothing was sent; ' +
    '3 --fail-on was met; 130 interrupted.',
};
