// What `bench` loads once it has measured.
export { analyse } from '../analysis/analyse.js';
export { chooseRechecks } from '../analysis/choose-rechecks.js';
export { saveOutputs } from '../jobs/files/outputs.js';
export { gateFails, showReport } from './show.js';
