import { InputError } from '../../errors/errors.js';
import { kindOfBucket } from '../../workload/media/random-mm.js';
import type { Bucket, RandomMedia } from '../../workload/options.js';
import { grouped } from '../table.js';
import { integer, JSON_OBJECT, number, one } from '../values.js';
import type { Reading } from './reading.js';

export const VISION_DATASETS = ['random-mm', 'custom_image', 'custom_mm'] as const;

const DEFAULT_BUCKETS = '{(256, 256, 1): 0.5, (720, 1280, 1): 0.5, (720, 1280, 16): 0.0}';
const DEFAULT_LIMITS = { image: 255, video: 1 };
/** The most that libjpeg opens. */
const MAX_SIDE = 65_500;
const MAX_FRAMES = 10_000;
/** About 1.2 GB as a file, which an MP4's 32-bit sizes still hold. */
const MAX_PIXELS = 2e9;
const ENTRY = /\s*(["']?)[([]\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*,?\s*[)\]]\1\s*:\s*([^,\s]+)\s*(?:,\s*|$)/gy;

/** A Python dict with tuples for keys, which may be quoted as in JSON. */
function readBuckets(word: string): Bucket[] {
  const inside = /^\s*\{(.*)\}\s*$/s.exec(word)?.[1] ?? '';
  const entries = [...inside.matchAll(ENTRY)];
  if (entries.length === 0 || entries.map(([text]) => text).join('') !== inside) {
    throw new Error("must have the form '{(HEIGHT, WIDTH, FRAMES): WEIGHT, ...}'");
  }
  const buckets = entries.map((entry): Bucket => {
    const [height, width, frames, weight] = entry.slice(2).map(Number) as [number, number, number, number];
    if (Math.min(height, width, frames) < 1 || Math.max(height, width) > MAX_SIDE || frames > MAX_FRAMES) {
      throw new Error(`must have sides of 1 to ${MAX_SIDE} pixels, and 1 to ${MAX_FRAMES} frames`);
    }
    if (height * width * frames > MAX_PIXELS) throw new Error('must have at most 2 billion pixels in one item');
    if (!(weight >= 0 && weight < Infinity)) throw new Error('must have weights that are numbers from 0');
    return { height, width, frames, weight };
  });
  if (buckets.every(({ weight }) => weight === 0)) throw new Error('must have a weight above 0');
  return buckets.filter(({ weight }) => weight > 0);
}

function readLimits(word: string): RandomMedia['limits'] {
  const { image = DEFAULT_LIMITS.image, video = DEFAULT_LIMITS.video, audio: _, ...rest } = JSON_OBJECT.read([word]);
  const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
  if (isCount(image) && isCount(video) && Object.keys(rest).length === 0) return { image, video };
  throw new Error(`must have the form '{"image": 3, "video": 0}'`);
}

export const RANDOM_MM_FLAGS = grouped('Dataset random-mm', {
  'random-mm-base-items-per-request': {
    type: integer({ min: 0, max: 10_000 }),
    default: 1,
    help: 'Images and videos in each request.',
  },
  'random-mm-num-mm-items-range-ratio': {
    type: number({ min: 0, max: 1 }),
    default: 0,
    help: 'Vary their number by up to this share of it.',
  },
  'random-mm-limit-mm-per-prompt': {
    type: { ...one('JSON', readLimits), dotted: true },
    help: `The most of each kind in one request. Default: '{"image": 255, "video": 1}'.`,
  },
  'random-mm-bucket-config': {
    type: one('DICT', readBuckets),
    help: `Weights of (height, width, frames); 1 frame is an image. Default: '${DEFAULT_BUCKETS}'.`,
  },
  'random-mm-video-encode-fps': {
    type: number({ min: 0.001, max: 1000 }),
    default: 30,
    help: 'Frames a second of each video.',
  },
});

/** The number of items follows vLLM: from floor(n * (1 - r)) to ceil(n * (1 + r)), within the limits. */
export function readRandomMedia({ values }: Reading<typeof RANDOM_MM_FLAGS>): RandomMedia {
  const { 'random-mm-base-items-per-request': base, 'random-mm-num-mm-items-range-ratio': ratio } = values;
  const buckets = values['random-mm-bucket-config'] ?? readBuckets(DEFAULT_BUCKETS);
  const limits = values['random-mm-limit-mm-per-prompt'] ?? DEFAULT_LIMITS;
  const kinds = [...new Set(buckets.map(kindOfBucket))];
  const allowed = kinds.reduce((sum, kind) => sum + limits[kind], 0);
  const least = Math.floor(base * (1 - ratio));
  if (least > allowed) {
    throw new InputError(
      `--random-mm-base-items-per-request asks for at least ${least} in a request, but --random-mm-limit-mm-per-prompt ` +
        `allows ${allowed} of the buckets' kind (${kinds.join(' and ')}).`,
    );
  }
  const items: RandomMedia['items'] = [least, Math.min(allowed, Math.ceil(base * (1 + ratio)))];
  return { items, limits, buckets, fps: values['random-mm-video-encode-fps'] };
}

/** Media travels only in chat messages, so a vision dataset implies that backend and refuses any other. */
export function impliedByVision(
  values: { 'dataset-name': string; backend: string; 'endpoint-type'?: string; endpoint?: string; request?: unknown },
  given: ReadonlySet<string>,
): { backend?: 'openai-chat' } {
  const name = values['dataset-name'];
  if (values.request || !VISION_DATASETS.some((known) => known === name)) return {};
  const backend = values['endpoint-type'] ?? values.backend;
  if (backend === 'openai-chat') return {};
  const needs = `--dataset-name ${name} sends chat messages`;
  if (given.has('backend') || given.has('endpoint-type')) {
    throw new InputError(`${needs}, which --backend ${backend} cannot carry. Pass --backend openai-chat.`);
  }
  if (/(?<!\/chat)\/completions\/?(\?|$)/.test(values.endpoint ?? '')) {
    throw new InputError(`${needs}, but --endpoint names a completions route. Pass /v1/chat/completions.`);
  }
  return { backend: 'openai-chat' };
}
