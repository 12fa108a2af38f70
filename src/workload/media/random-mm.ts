import { type Random, randomInt, seededRandom } from '../../random/random.js';
import type { Tokenizer } from '../../tokenizer/tokenizer.js';
import { mapConcurrently } from '../count.js';
import type { Bucket, Prompt, RandomMedia, WorkloadOptions } from '../options.js';
import { createBodyCounter } from './count.js';
import { MARK, mediaPart } from './messages.js';
import type { MediaKind, MediaSource } from './source.js';

export const kindOfBucket = ({ frames }: Bucket): MediaKind => (frames > 1 ? 'video' : 'image');

/** As in vLLM, a kind that has reached its limit leaves the draw to the other's buckets. */
function drawBuckets({ items, limits, buckets }: RandomMedia, random: Random): Bucket[] {
  const room = { ...limits };
  return Array.from({ length: randomInt(random, ...items) }, () => {
    const open = buckets.filter((bucket) => room[kindOfBucket(bucket)] > 0);
    let left = random() * open.reduce((sum, { weight }) => sum + weight, 0);
    const isHit = ({ weight }: Bucket): boolean => {
      left -= weight;
      return left < 0;
    };
    const bucket = open.find(isHit) ?? (open.at(-1) as Bucket);
    room[kindOfBucket(bucket)]--;
    return bucket;
  });
}

/** Each text with its own images and videos after it, in one user turn. */
export function withRandomMedia(
  texts: Prompt[],
  spec: RandomMedia,
  { seed, extraBody }: WorkloadOptions,
  tokenizer: Tokenizer,
): Promise<Prompt[]> {
  const random = seededRandom(seed, 'media');
  const toPrompt = createBodyCounter(tokenizer, extraBody);
  const drafts = texts.map(({ text, maxTokens }, index) => {
    const items = drawBuckets(spec, random).map((bucket, place): MediaSource => {
      const { width, height, frames } = bucket;
      const key = `${seed}/${index}/${place}/${height}x${width}x${frames}`;
      return { from: 'noise', kind: kindOfBucket(bucket), key, size: { width, height }, frames, fps: spec.fps };
    });
    const content = [{ type: 'text', text }, ...items.map(({ kind }, place) => mediaPart(kind, MARK + place))];
    return { fields: { messages: [{ role: 'user', content }], max_completion_tokens: maxTokens }, items };
  });
  return mapConcurrently(drafts, ({ fields, items }) => toPrompt(fields, { mark: MARK, items }));
}
