/** A bytecode build starts with its compilers held back, since a usual hook run ends before they would pay off. */
export function useFullJit(): void {
  Bun.unsafe.setJITPolicy(1);
}
