// The SDK takes a stack trace for every promise that a workflow makes, which costs a third of its thread.
// A run tells where it is by its details and its steps, and a workflow's errors carry no stack anyway.
Error.stackTraceLimit = 0;
