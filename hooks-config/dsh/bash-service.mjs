// dsh-hooks-codex 0.0.1-rc.1 waits for a service named "bash", which DSH has renamed "shell".
export const inject = ["shell"];

/** @param {{ shell: unknown, provide(name: string, service: unknown): void }} ctx */
export function apply(ctx) {
  ctx.provide("bash", ctx.shell);
}
