export * from './authstack/index.ts';
export * from './nats/index.ts';
export * from './provider/index.ts';
export * from './trust/index.ts';
export * from './zitadel/index.ts';
export { sweep } from './core/sweep.ts';
export { rotateCredential } from './core/rotation.ts';
