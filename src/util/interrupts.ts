const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Has `handle` run, instead of the process ending, on a signal to stop. Gives the function that undoes this. */
export function onInterrupt(handle: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of INTERRUPTS) process.on(signal, handle);
  return () => {
    for (const signal of INTERRUPTS) process.off(signal, handle);
  };
}
