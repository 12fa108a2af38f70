// The flags of vLLM 0.35's `serve`, and common older ones, that this server does not act on.
// `name` is a switch, `name=` takes a value and `name+` several. Other spellings follow a `|`.

export const TLS = `
  enable-ssl-refresh ssl-ca-certs= ssl-certfile= ssl-ciphers= ssl-keyfile=`;

export const TRANSPORT = `
  enable-scale-out grpc grpc-port= h11-max-header-count= h11-max-incomplete-event-size= headless middleware=
  root-path= tokens-only uds=`;

export const API = `
  default-mm-loras= enable-mm-embeds enable-prompt-embeds enable-return-routed-experts enable-tokenizer-info-endpoint
  fingerprint-mode= fingerprint-value= io-processor-plugin= max-num-queued-reqs= max-num-queued-tokens=
  max-tokenize-tokens= mm-encoder-only override-generation-config= pooler-config= return-sampling-mask
  return-tokens-as-token-ids skip-tokenizer-init tool-server=`;

export const TEXT = `
  chat-template-content-format= chat-template= default-chat-template-kwargs= enable-auto-tool-choice
  exclude-tools-when-tool-choice-none logits-processors+ masked-token-ids+ reasoning-config= reasoning-effort-map=
  reasoning-parser-plugin= reasoning-parser= tool-call-parser= tool-parser-plugin= tool-strict-level=
  trust-request-chat-template watermark-config=`;

export const UNUSED = `
  allow-credentials allowed-headers= allowed-local-media-path= allowed-media-domains+ allowed-methods=
  allowed-origins= anthropic-disabled-thinking-effort= cache-aware-admission-threshold= cache-aware-admission-window=
  cohere-format= cohere-is-reasoning-model collect-detailed-traces+ custom-histogram-buckets= disable-fastapi-docs
  enable-log-deltas enable-log-outputs enable-logging-iteration-details enable-offline-docs
  enable-server-load-tracking generation-config= kv-cache-metrics kv-cache-metrics-sample= language-model-only
  limit-mm-per-prompt= log-error-stack log-level= logging-config= logprobs-mode= long-prefill-token-threshold-adaptive
  max-log-len= max-logprobs= max-num-active-seqs= max-num-scheduled-tokens=
  media-io-kwargs= mm-processor-kwargs= otlp-traces-endpoint= prefill-schedule-interval= scheduler-cls=
  scheduler-reserve-full-isl show-hidden-metrics-for-version= shutdown-timeout= structured-outputs-config=
  trust-request-mm-kwargs video-pruning-method= video-pruning-rate= watermark=`;

export const GPU = `
  additional-config= aggregate-engine-logging all2all-backend= allow-deprecated-quantization api-server-count=|-asc
  async-scheduling async-scheduling-depth= attention-backend= attention-config=|-ac aux-output-config=
  checkpoint-prepare-on-startup code-revision= compilation-config=|-cc config-format= cp-kv-cache-interleave-size=
  cpu-distributed-timeout-seconds= cpu-offload-gb= cpu-offload-params+ cudagraph-capture-sizes+ cudagraph-metrics
  data-parallel-address=|-dpa data-parallel-backend=|-dpb data-parallel-coordinator-startup-timeout-seconds=
  data-parallel-external-lb|-dpe data-parallel-hybrid-lb|-dph data-parallel-multi-port-external-lb|-dpm
  data-parallel-rank=|-dpn data-parallel-rpc-port=|-dpp data-parallel-size-local=|-dpl data-parallel-size=|-dp
  data-parallel-start-rank=|-dpr data-parallel-supervisor-port= dbo-decode-token-threshold=
  dbo-prefill-token-threshold= dbo-schedule= dcp-comm-backend= dcp-kv-cache-interleave-size= dcp-q-replicate
  decode-context-parallel-size=|-dcp device-ids= diffusion-config=|-dc disable-chunked-mm-input
  disable-custom-all-reduce disable-hybrid-kv-cache-manager disable-nccl-for-dp-synchronization disable-sliding-window
  distributed-executor-backend= distributed-timeout-seconds= download-dir= dp-supervisor-probe-failure-threshold=
  dp-supervisor-probe-interval-s= dp-supervisor-probe-timeout-s= dp-sync-interval= dtype= ec-events-config=
  ec-manager-config= ec-transfer-config= elastic-ep-max-dp-size= enable-batch-sharded-sampling enable-cumem-allocator
  enable-dbo enable-elastic-ep enable-ep-weight-filter enable-eplb enable-expert-parallel|-ep
  enable-extensible-kv-cache enable-fault-tolerance enable-flash-late-interaction enable-flashinfer-autotune
  enable-hc-sp enable-layerwise-nvtx-tracing enable-lora enable-lora-embedding-modules
  enable-mamba-cache-stochastic-rounding enable-mamba-shared-prefix-checkpoint enable-mfu-metrics
  enable-mixed-moe-lora-format enable-moe-shared-loras enable-nccl-comm-suspend enable-shm-tensor-arena
  enable-sleep-mode enable-tower-connector-lora enable-trace-replay encoder-cache-size= enforce-eager engram-config=
  eplb-config= expert-placement-strategy= fail-on-environ-validation fault-tolerance-config= fully-sharded-loras
  gdn-prefill-backend= gpu-memory-utilization=|--device-memory-utilization headless-client-handshake-address=
  hf-config-path= hf-overrides= ignore-patterns+ interleave-mm-strings ir-op-priority= jit-monitor-mode=
  jit-monitor-verbose kda-decode-backend= kda-prefill-backend= kernel-config= kv-cache-dtype-skip-layers+
  kv-cache-dtype= kv-cache-memory-bytes= kv-events-config= kv-offloading-backend= kv-offloading-size=
  kv-sharing-fast-prefill kv-transfer-config= linear-backend= load-format= lora-dtype= lora-split-k-reduction=
  lora-target-modules+ mamba-backend= mamba-block-size= mamba-cache-dtype= mamba-cache-philox-rounds=
  mamba-prefill-backend= mamba-ssm-cache-dtype= mamba-ssu-algorithm= master-addr= master-port=
  max-async-kv-loads-per-step= max-cpu-loras= max-cudagraph-capture-size= max-expert-lora-rank= max-lora-cls-labels=
  max-lora-rank= max-loras= max-num-inflight-kv-loads= max-parallel-loading-workers= mm-device-do-normalize
  mm-encoder-attn-backend= mm-encoder-attn-dtype= mm-encoder-fp8-scale-path= mm-encoder-fp8-scale-save-margin=
  mm-encoder-fp8-scale-save-path= mm-encoder-tp-mode= mm-hasher-algorithm= mm-ipc-gpu-memory-gb=
  mm-processor-cache-gb= mm-processor-cache-type= mm-processor-device= mm-shm-cache-buffer-name=
  mm-shm-cache-max-object-size-mb= mm-tensor-ipc= mm-tensor-refs-config= model-class-overrides= model-impl=
  model-loader-extra-config= moe-backend= monokernel nnodes=|-n node-rank=|-r numa-bind numa-bind-cpus+
  numa-bind-nodes+ offload-backend= offload-group-size= offload-num-in-group= offload-params+ offload-prefetch-step=
  optimization-level=|-O per-request-spec-decode-metrics= performance-mode= pipeline-parallel-size=|-pp
  pp-microbatch-min-tokens= prefill-context-parallel-size=|-pcp prefix-cache-retention-interval=
  prefix-caching-hash-algo= prefix-match-unit= profiler-config= pt-load-map-location= quantization-config=
  quantization=|-q ray-workers-use-nsight renderer-num-workers= replayssm-buffer-len= revision=
  safetensors-load-strategy= safetensors-prefetch-block-size= safetensors-prefetch-num-threads=
  shuffle-safetensors-files skip-mm-profiling sleep-mode-backend= sleep-mode-offload-cudagraph
  sleep-preserve-parameter-names+ sparse-indexer-topk-backend= spec-method= spec-model= spec-tokens=
  specialize-active-lora speculative-config=|-sc swa-bounded-replay tensor-parallel-size=|-tp tokenizer-mode=
  tokenizer-revision= tokenizer= trust-remote-code ubatch-size= use-fp64-gumbel use-replayssm use-tqdm-on-load
  watchdog-config= weight-transfer-config= worker-cls= worker-extension-cls=`;

export const OLD_GPU = `
  calculate-kv-scales cuda-graph-sizes+ device= disable-async-output-proc disable-cascade-attn
  disable-frontend-multiprocessing disable-mm-preprocessor-cache enable-lora-bias enable-prompt-adapter engine-use-ray
  long-lora-scaling-factors= lora-extra-vocab-size= mamba-cache-mode= max-context-len-to-capture=
  max-prompt-adapter-token= max-prompt-adapters= max-seq-len-to-capture= multi-step-stream-outputs
  ngram-prompt-lookup-max= ngram-prompt-lookup-min= num-lookahead-slots= num-redundant-experts= num-scheduler-steps=
  num-speculative-tokens= override-attention-dtype= override-neuron-config= preemption-mode=
  qlora-adapter-name-or-path= quantization-param-path= rope-scaling= rope-theta= scheduler-delay-factor=
  speculative-disable-by-batch-size= speculative-draft-tensor-parallel-size= speculative-max-model-len=
  speculative-model= swap-space= tokenizer-pool-extra-config= tokenizer-pool-size= tokenizer-pool-type=
  use-v2-block-manager worker-use-ray`;

export const OLD_UNUSED = `
  enable-reasoning guided-decoding-backend= guided-decoding-disable-additional-properties
  guided-decoding-disable-any-whitespace guided-decoding-disable-fallback log-config-file= logits-processor-pattern=
  max-long-partial-prefills= max-num-partial-prefills=`;
