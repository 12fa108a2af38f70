import { type FailureRule, quotesOf } from './rule.js';

export const clientParseError: FailureRule = {
  cause: 'client-parse-error',
  title: 'the benchmark client could not parse the stream',
  signal: 'Another client\'s traceback ends in "Chunk too big", UnicodeDecodeError or JSONDecodeError.',
  explain(open) {
    const failures = open.filter(({ request }) => request.transportError?.code?.startsWith('CLIENT_'));
    if (failures.length === 0) return undefined;
    // Bad JSON may also be a gateway's page or a cut event. The other errors are limits of the client.
    const isOwnLimit = failures.some(({ words }) => !/JSONDecodeError/.test(words));
    return {
      failures,
      confidence: isOwnLimit ? 'confirmed' : 'likely',
      evidence: [
        ...quotesOf(failures),
        'The server had answered 200. Long lines, keep-alive comments and characters split across reads do this.',
      ],
      ruledOut: ['server-unreachable', 'client-timeout'],
      fix: 'upgrade that client, or measure with inquest bench, which decodes a stream piece by piece.',
    };
  },
};
