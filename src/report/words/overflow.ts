import type { Voice } from './voice.js';

/** What the sender can do about prompts that do not fit. `bench` never cuts a whole request body. */
export function overflowAdviceOf({ run: { setup }, isApp }: Voice): string {
  if (isApp) return 'shorten the prompts';
  if (setup.workload?.dataset === 'request') return 'shorten the request';
  if (setup.workload?.dataset === 'random-mm') return 'send fewer or smaller images, or lower --random-input-len';
  const hasBodies = setup.workload?.dataset === 'recorded' || setup.workload?.mediaItems !== undefined;
  return `pass --on-overflow ${hasBodies ? 'skip' : 'truncate'}`;
}
