// What another benchmark said about its run. Its verdicts are claims, which the analysis checks.
import type { Exchange } from './request.js';

/** What an error's text tells of the exchange. */
export type ErrorFacts = Pick<Exchange, 'status' | 'errorBody' | 'transportError'>;

export interface Reported {
  tool?: 'vllm' | 'sglang';
  /** The counts as it printed them. The number sent is `Setup.planned`. */
  succeeded?: number;
  failed?: number;
  /** Its figures, under the keys of vLLM's result file. */
  metrics?: Record<string, number>;
  /** Errors that it printed without saying which requests they belong to. */
  errors?: (ErrorFacts & { text: string; count: number })[];
  /** Its first, unmeasured request failed, so that the run never began. */
  initialTestFailed?: boolean;
  /** The last time that its console printed before it sent anything, read as UTC. Its year means nothing. */
  stampMs?: number;
  /** The flags of its command, by their names with underscores. Keys are masked. */
  flags?: Record<string, string | number | boolean | null>;
}
