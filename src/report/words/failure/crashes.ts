// A server that died, or never came up.
import type { DetokenizerFacts } from '../../../analysis/failure/detokenizer-error.js';
import type { DeathFacts } from '../../../analysis/failure/engine-died.js';
import type { UnreachableFacts } from '../../../analysis/failure/server-unreachable.js';
import type { CrashFacts, StartingFacts } from '../../../analysis/log/crash-facts.js';
import type { Trouble } from '../../../analysis/log/exceptions.js';
import { spell } from '../../../dialects/actions.js';
import { duration, percent, plural, whole } from '../phrases.js';
import { cite, momentOf, whereOf } from '../places.js';
import { moreCacheOf } from '../sampled-gauges.js';
import { capitalised, type Voice, type Words } from '../voice.js';
import { type Failed, failureWords, quotesOf, type Said, serverActions } from './frame.js';

const FIND_ROOT = "grep -n -m5 -E 'Error|Exception|Killed' server.log";
const FIND_KILL = "look for a kill or a segfault in dmesg -T, and for OOMKilled in the container's status.";
const OWN_TOKENIZER = 'serve the model with its own tokenizer, and upgrade the server.';

const anyOf = (flags: string[]): string => flags.join(', ').replace(/, (?!.*, )/, ' or ') || 'its memory use';

/** A title that follows "the engine died:", and a fix from the actions as they are typed. */
const TROUBLES: Record<Trouble, [title: string, fix: (flags: string[], voice: Voice, atStart: boolean) => string]> = {
  'cache-too-small': [
    'the KV cache cannot hold one request of full length',
    ([context = ''], voice) =>
      `serve with ${/\d$/.test(context) ? '' : 'a lower '}${context}, or enlarge the cache (${moreCacheOf(voice)}).`,
  ],
  'no-cache-memory': [
    'no memory was left for the KV cache',
    (flags) => `raise ${anyOf(flags)}, or use a quantised model or more GPUs.`,
  ],
  'memory-taken': [
    'part of the GPU memory is already taken',
    (flags) => `free the GPU (nvidia-smi lists its processes), or lower ${anyOf(flags)}.`,
  ],
  'out-of-memory': [
    'it ran out of memory',
    (flags, _, atStart) =>
      `lower ${anyOf(flags)}${atStart ? '; if the weights alone do not fit, use a quantised model or more GPUs' : ''}.`,
  ],
  'bad-install': [
    'the installation does not fit this machine',
    () => 'install, in a fresh environment, a build that matches the GPU, its driver and PyTorch.',
  ],
  watchdog: [
    'a step never finished',
    ([debug]) => `next time, dump the workers' stacks while it hangs (py-spy dump --pid PID), and set ${debug}.`,
  ],
  kernel: [
    'a GPU kernel failed',
    ([blocking, ...rest]) =>
      `upgrade the server. To find the kernel, serve with ${blocking}${rest.length > 0 ? ` and ${rest.join(' ')}` : ''}.`,
  ],
  nccl: [
    'the GPUs lost contact',
    ([debug]) => `serve with ${debug}, and check the links between GPUs and the size of /dev/shm.`,
  ],
  killed: [
    'a process was killed, as the system does when host memory runs out',
    () => "dmesg -T | grep -i 'killed process' would show it; then give the host or container more memory.",
  ],
  native: ['native code crashed', () => 'upgrade the server, and report the crash with this log if it recurs.'],
  'port-taken': ['its port is taken', ([port]) => `stop the program that holds the port, or pass another ${port}.`],
  'no-model': [
    'the model could not be loaded',
    ([token]) => `check the model's name or path, and set ${token} if it is gated.`,
  ],
  'context-too-long': [
    'the context is set beyond what the model allows',
    ([context]) => `lower ${context} to the limit in that message.`,
  ],
  'unknown-model': ['this version does not know the model', () => 'upgrade the server, and transformers with it.'],
  detokenizer: ['it could not turn tokens into text', () => OWN_TOKENIZER],
};

const flagsOf = (finding: Failed): string[] => serverActions(finding).map((action) => spell(action));

/** Narrows a title and a fix by what the exception means. */
function troubled(said: Said, facts: CrashFacts | StartingFacts, finding: Failed, voice: Voice): Said {
  if (facts.trouble === undefined) return { ...said, standsAlone: true };
  const [title, fix] = TROUBLES[facts.trouble];
  const atStart = facts.variant === 'still-starting' || facts.atStart;
  return { ...said, standsAlone: true, title: `${said.title}: ${title}`, fix: fix(flagsOf(finding), voice, atStart) };
}

function sayCrash(crash: CrashFacts, finding: Failed, voice: Voice): Said {
  const { run } = voice;
  const { atStart, onset, hasRoot, isSilent, echoes, times, load, answers } = crash;
  const missing = isSilent
    ? 'No exception of its own is logged, as when a process is killed for lack of memory or crashes in native code.'
    : 'It holds only echoes: the exception that began it is not in it.';
  const cache = load?.kvUsage === undefined ? '' : `, with the KV cache ${percent(load.kvUsage)} full`;
  const evidence = [
    cite(hasRoot ? 'The first exception' : 'The log says so', onset, run),
    hasRoot ? echoes > 0 && `What follows it only repeats the news (${plural(echoes, 'error')}).` : missing,
    !crash.hasNotice && 'An engine rarely outlives that error, and the log shows no work after it.',
    load && `Just before, ${whole(load.running)} were running and ${whole(load.waiting)} waiting${cache}.`,
    answers &&
      `After it, ${plural(answers.count, 'request')} got HTTP ${answers.statuses.join(' or ')} (from ${whereOf({ line: answers.line }, run)}).`,
    times > 1 && (atStart ? `It failed ${whole(times)} times.` : `The log has ${whole(times)} such deaths.`),
    times === 1 && crash.recovered && 'The server was started again afterwards.',
    crash.logsSuccesses &&
      'A stream that it cut is still logged as 200, since the access line is written with the headers.',
  ];
  const fix = hasRoot
    ? `mend that exception (its traceback is at ${whereOf({ line: onset.line }, run)}), or upgrade the server.`
    : isSilent
      ? `${FIND_KILL} If this log is an excerpt, ${FIND_ROOT} finds the first exception.`
      : `${FIND_ROOT} on the whole log would find the first exception. If there is none, look for a kill in dmesg -T.`;
  const title = atStart ? 'the server failed to start' : 'the engine died';
  return troubled({ title, evidence, fix }, crash, finding, voice);
}

function courseWords({ course }: DeathFacts, { run, isApp }: Voice): Said['evidence'] {
  if (course === undefined) return [];
  const both = (...parts: [number, string, string][]): string =>
    parts.flatMap(([count, noun, verb]) => (count > 0 ? `${plural(count, noun)} ${verb}` : [])).join(' and ');
  if (course.by === 'time') {
    const { diedMs, open, later, cameBack, missed } = course;
    const when = isApp
      ? capitalised(momentOf(diedMs, run))
      : `${duration(Math.max(0, diedMs - (run.end?.startMs ?? 0)))} into the run`;
    return [
      `${when}, ${both([open, 'open request', 'broke'], [later, 'later request', 'failed'])}.`,
      missed === 'metrics' && 'Its metrics show it gone at that time too.',
      cameBack && 'It answered again later, so it was restarted.',
      missed === 'health-check' && 'After the run it no longer answered its health check.',
    ];
  }
  const { cut, begun, refused, lastGood } = course;
  const broke = both([cut, 'stream', 'broke off'], [refused, 'connection', 'failed']);
  if (lastGood === undefined) return [`The server had been answering, yet ${broke}.`];
  return [
    `${broke}${begun > 0 ? `; ${whole(begun)} had already got a token` : ''}.`,
    lastGood < 0
      ? 'Not one request got a whole answer.'
      : `Nothing sent after request ${lastGood} worked: a fault in single streams would have spared some.`,
  ];
}

function sayDeath(finding: Failed<DeathFacts>, voice: Voice): Said {
  const { crash, stop, isStated, log } = finding.facts;
  if (crash) return sayCrash(crash, finding, voice);
  if (stop) {
    const evidence = [cite('The log says so', stop, voice.run)];
    return {
      title: 'the server was stopped',
      evidence,
      fix: 'find what sent the signal, and let open requests end before a stop.',
    };
  }
  const find = !log
    ? "find the first exception in the server's log."
    : log.exception
      ? `start from the exception in ${whereOf(log.exception, voice.run)}.`
      : `the log has no exception, so ${FIND_KILL}`;
  const fix = `${isStated ? '' : 'unless it was stopped on purpose, '}${find} If it ran out of memory, lower ${anyOf(flagsOf(finding))}.`;
  return { title: isStated ? 'the engine died' : 'the server died or was stopped', evidence: [], fix };
}

export const engineDied: Words<Failed<DeathFacts>['facts']> = {
  ...failureWords<DeathFacts>(
    'the server died',
    'The server or its log says that the engine is dead, with no stop signal before; or it had answered, and then streams break, and its port or its metrics are gone.',
    (finding, voice) => {
      const { facts } = finding;
      const said = sayDeath(finding, voice);
      const evidence = [...said.evidence, ...courseWords(facts, voice), ...quotesOf(facts)];
      return { ...said, isPlaced: true, evidence };
    },
  ),
  reason: ({ facts }, { verdict }) =>
    verdict === 'invalid'
      ? `the server ${facts.stop ? 'was stopped' : 'died'} during the run`
      : 'the server died, perhaps during the run',
};

function sayObstacle(finding: Failed<UnreachableFacts>, voice: Voice, isBench: boolean): Said {
  const { facts } = finding;
  if (facts.variant === 'crash') return sayCrash(facts, finding, voice);
  if (facts.variant === 'still-starting') {
    const evidence = [
      `Start-up began (${whereOf(facts.start, voice.run)}), and no later line says that the server is ready.`,
      facts.error && cite('The last exception', facts.error, voice.run),
    ];
    const fix =
      'curl -i http://HOST:PORT/health would settle it: 200 means ready. Loading and compiling can take many minutes.';
    return troubled({ title: 'the log ends before start-up does', evidence, fix }, facts, finding, voice);
  }
  const wait = `pass ${spell(...(finding.actions ?? []).slice(-1))} to wait for it.`;
  const orWait = isBench ? ` If the server is still starting, ${wait}` : '';
  const [title, fix] = {
    refused: [
      'nothing is listening at that host and port',
      `check --base-url${isBench ? ', or --host and --port' : ''}.${orWait}`,
    ],
    'unknown-host': ['the host name is unknown', `check the host in --base-url${isBench ? ' or --host' : ''}.`],
    certificate: [
      "the server's certificate was not accepted",
      'set NODE_EXTRA_CA_CERTS to the file of its authority, or pass --insecure.',
    ],
    'no-tls': ['the port does not speak TLS', 'use http:// in --base-url.'],
    starting: ['the server is still starting', isBench ? wait : 'wait for it, and have the app retry.'],
    silent: [
      'the server did not answer',
      `check the scheme, host and port in --base-url, and any firewall between.${orWait}`,
    ],
  }[facts.variant] as [string, string];
  return { title, evidence: [], fix };
}

export const serverUnreachable = failureWords<UnreachableFacts>(
  'the server could not be reached',
  'No connection, no TLS handshake or no HTTP reply, before anything had succeeded; or a log whose start-up failed.',
  (finding, voice, isBench) => {
    const said = sayObstacle(finding, voice, isBench);
    const { url } = voice.run.setup;
    const address = url !== undefined && finding.facts.wordings > 0 && `The address was ${url}`;
    return { ...said, isPlaced: true, evidence: [...said.evidence, address, ...quotesOf(finding.facts)] };
  },
);

export const detokenizerError = failureWords<DetokenizerFacts>(
  'the server could not turn tokens into text',
  'An error or a logged exception that names the detokenizer.',
  ({ facts }, { run }) => ({
    standsAlone: true,
    evidence: [
      ...quotesOf(facts),
      facts.thrown && cite(`The log has ${plural(facts.thrown.count, 'such exception')}`, facts.thrown.first, run),
      facts.thrown?.isFatal && 'It ended the loop that all requests share, so every open request failed with it.',
    ],
    fix: OWN_TOKENIZER,
  }),
);
