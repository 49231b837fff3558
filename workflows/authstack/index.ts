export { upgradeAuthStack } from './release.ts';
export { removeAuthStack } from './remove.ts';
export { enableSmtp } from './smtp.ts';
export { installAuthStack, reconcileAuthStack } from './stack.ts';
