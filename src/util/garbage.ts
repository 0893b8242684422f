const BYTES_BETWEEN_COLLECTIONS = 8 * 2 ** 20;
let uncollected = 0;

/**
 * For a long read. Left alone, the collector lets garbage grow to several times what is live. Few objects outlive
 * their line, so a full collection is quick.
 */
export function collectAfterReading(bytes: number): void {
  uncollected += bytes;
  if (uncollected < BYTES_BETWEEN_COLLECTIONS) return;
  uncollected = 0;
  Bun.gc(true);
}
