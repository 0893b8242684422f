// Settings of our own process: its signals and its JIT compiler.

const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Calls `handle` on a signal to stop, instead of exiting. Returns a function that removes the handler. */
export function onInterrupt(handle: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of INTERRUPTS) process.on(signal, handle);
  return () => {
    for (const signal of INTERRUPTS) process.off(signal, handle);
  };
}

/** A bytecode build delays its JIT compiler, since a hook usually ends before that pays off. Longer work calls this. */
export function useFullJit(): void {
  Bun.unsafe.setJITPolicy(1);
}
