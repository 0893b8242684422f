/** A bytecode build delays its JIT compiler, since a hook usually ends before that pays off. Longer work undoes the delay. */
export function useFullJit(): void {
  Bun.unsafe.setJITPolicy(1);
}
