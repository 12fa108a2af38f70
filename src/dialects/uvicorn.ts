// The lines of uvicorn, which vLLM and SGLang run under.
import { decimal, type Log, type Message } from './log.js';

const ACCESS =
  /\S{1,60} - "POST \S{0,100}?\/(?:completions|generate|responses|messages|invocations)(?:\?\S*)? HTTP\/[\d.]+" (?=\d{3})/y;

export function readAccess(log: Log, text: string): boolean {
  ACCESS.lastIndex = 0;
  if (!ACCESS.test(text)) return false;
  log.emit({ kind: 'response', status: decimal(text, ACCESS.lastIndex) });
  return true;
}

export const UVICORN_MESSAGES: Message[] = [
  { heads: ['Application startup complete', 'Uvicorn running on'], read: (log) => log.enter('ready') },
  {
    heads: ['Shutting down', 'Received SIGTERM', 'SIGTERM received'],
    read: (log, text) => log.header !== '' && /^Shutting down\.?\s*$|SIGTERM/.test(text) && log.enter('shutdown', text),
  },
];
