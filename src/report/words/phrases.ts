export { duration, list, percent, placeOf, plural, quote, span, whole } from '../../analysis/phrases.js';
