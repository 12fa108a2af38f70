import { benchLineOf } from '../bench-line.js';
import type { Evidence } from '../evidence.js';
import { span } from '../phrases.js';
import { type Failure, wasCut } from './failure.js';
import type { Explanation, FailureRule } from './rule.js';

/** Other clients drop an error event, and may not read reasoning, so to them those look empty too. */
function explainImported(failures: Failure[], { run }: Evidence): Explanation {
  const wereCounted = failures.every(({ request }) => request.imported?.succeeded);
  const logHasErrors = run.events?.some(({ kind }) => ['engine-dead', 'exception', 'rejected'].includes(kind));
  return {
    failures,
    confidence: wereCounted || logHasErrors ? 'possible' : 'likely',
    evidence: [
      wereCounted
        ? 'No token came, yet that tool counted each as a success.'
        : 'The server answered 200, and the client never received a token.',
      'An error inside the stream, or reasoning that the client does not read, would look the same.',
    ],
    fix: `apply the chat template or pass --ignore-eos. To see the raw answers: ${benchLineOf(run)}`,
  };
}

export const emptyResponse: FailureRule = {
  cause: 'empty-response',
  title: 'the answer was empty',
  signal: 'A 200 that came to its end with no token and no error.',
  explain(open, evidence) {
    const failures = open.filter((failure) => {
      const { request, status } = failure;
      if (request.imported) return /^(NO_TOKEN|UNNOTICED)$/.test(request.transportError?.code ?? '');
      const ended = request.transportError === undefined || request.finishReason !== undefined || request.done;
      return status === undefined && request.firstTokenMs === undefined && ended && !wasCut(failure);
    });
    if (failures.length === 0) return undefined;
    if (failures.every(({ request }) => request.imported)) return explainImported(failures, evidence);
    const found = { failures, confidence: 'confirmed' as const, ruledOut: ['server-error'] };
    // One token is the end-of-sequence token itself.
    const unseen = failures.map(({ request }) => request.usage?.completionTokens ?? 0).filter((tokens) => tokens > 1);
    if (unseen.length > 0) {
      return {
        ...found,
        evidence: [`The server counted ${span(unseen)} output tokens, but sent no text, reasoning or tool call.`],
        fix: "check the server's reasoning and tool-call parsers, which can swallow an answer.",
      };
    }
    if (failures.some(({ request }) => request.finishReason !== undefined)) {
      return {
        ...found,
        evidence: ['The server answered 200 and finished before the first token, as a model does that ends at once.'],
        fix: `apply the chat template (--backend openai-chat), or pass --ignore-eos or --extra-body '{"min_tokens":1}'.`,
      };
    }
    return {
      ...found,
      evidence: ['The server answered 200, and ended the response with no token and no finish reason.'],
      fix: `read the server's log around request ${failures[0]?.request.id}.`,
    };
  },
};
