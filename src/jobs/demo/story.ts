import type { startSimulatedServer } from '../../server/start.js';

/** A problem that the demo plants in the simulated server, and the benchmark that finds it. */
export interface Story {
  title: string;
  /** What a user would know before the diagnosis. */
  setting: string[];
  server: Parameters<typeof startSimulatedServer>[0];
  /** Writes the story's input into `folder`, and gives the flags of `inquest bench` that send it. */
  prepare(folder: string): string[];
}
