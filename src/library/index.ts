// The package's root. Everything here is public for good: add to it, and never change or remove a name.
export { InputError, RunError } from '../errors/errors.js';
export type { Evidence } from '../jobs/files/evidence.js';
export { type RecordContents, readRecord } from '../record/read.js';
export type { RequestRecord } from '../record/request.js';
export type { Run } from '../record/run.js';
export type { FindingReport, Report, RequestReport, RunReport } from '../report/json.js';
export { type BenchOptions, bench } from './bench.js';
export { type DiagnoseOptions, diagnose } from './diagnose.js';
export { type SimulatedServer, type SimulatedServerOptions, startSimulatedServer } from './server.js';
