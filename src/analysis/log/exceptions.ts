// What a server's exception means.

export const DETOKENIZER =
  /detokeni[sz]|Invalid prefix encountered|piece id is out of range|out of range integral type conversion|DecodeStream/i;

/** A watchdog gave up on the engine. */
export const WATCHDOG =
  /Engine iteration timed out|watchdog (timeout|caught)|RPC call to \S+ timed out|No heartbeat received|collective operation timeout/i;

/** Says only that something else broke earlier. */
export const ECHO =
  /EngineDeadError|EngineCore encountered|EngineCore failed to start|See (stack trace|root cause)|initialization failed|Engine process failed to start|died unexpectedly|Executor failed|Engine loop (has died|is not running)|already dead|Background loop|output_handler failed|WorkerProc (hit an exception|failed to start)|Task finished unexpectedly|CancelledError|KeyboardInterrupt|SystemExit|ExceptionGroup|^RuntimeError: cancelled|Connection (closed|reset) by peer|BrokenPipe|EOFError|Received sigquit|stream generator|Exception in ASGI|response already started|^A traceback that is cut short/i;

/** One request was refused or left. The server goes on. */
export const ABOUT_A_REQUEST =
  /maximum context length|longer than the (maximum model|model's context) length|ValidationError|ClientDisconnect|model .{0,200} does not exist|preprocessing prompt|TemplateError|max_tokens must be|resetting decode stream/i;

/** The first match wins. No engine outlives a fatal one. */
const TROUBLES = [
  [
    'cache-too-small',
    /To serve at least one request|larger than the maximum number of tokens that can be stored/,
    'fatal',
  ],
  ['no-cache-memory', /No available memory for the cache blocks|Not enough memory\. Please try to increase/, 'fatal'],
  ['memory-taken', /Free memory on device .{0,80}less than desired|memory capacity is unbalanced/, 'fatal'],
  ['out-of-memory', /OutOfMemory|out of memory|ALLOC_FAILED|failed to allocate|bad_alloc|\bOOM\b/i, 'fatal'],
  [
    'bad-install',
    /no kernel image|driver .{0,40}(too old|insufficient)|compute capability|undefined symbol|ImportError|ModuleNotFound/i,
  ],
  ['watchdog', WATCHDOG, 'fatal'],
  [
    'kernel',
    /illegal (memory access|instruction)|device-side assert|(CUDA|HIP|ROCm) error|CUBLAS_STATUS|Memory access fault/i,
    'fatal',
  ],
  ['nccl', /NCCL error|nccl\w+Error|DistBackendError/, 'fatal'],
  ['killed', /exit ?code:? -9\b|SIGKILL|OOMKilled|\bKilled$/, 'fatal'],
  ['native', /Segmentation fault|SIGSEGV|GGML_ASSERT|core dumped|exit ?code:? -(6|11)\b/, 'fatal'],
  ['port-taken', /address already in use|couldn't bind/i, 'fatal'],
  [
    'no-model',
    /gated repo|RepositoryNotFound|not a (valid model identifier|local folder)|Invalid repository ID|failed to (load model|open GGUF)/i,
  ],
  ['context-too-long', /greater than the derived (max_model_len|context_length)/],
  [
    'unknown-model',
    /architectures? .{0,120}not supported|does not recognize this architecture|unknown model architecture/,
  ],
  ['detokenizer', DETOKENIZER],
] as const;

export type Trouble = (typeof TROUBLES)[number][0];

export function troubleOf(text = ''): { id: Trouble; isFatal: boolean } | undefined {
  const [id, , fatal] = TROUBLES.find(([, pattern]) => pattern.test(text)) ?? [];
  return id && { id, isFatal: fatal !== undefined };
}
