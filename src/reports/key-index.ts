type Column = Uint8Array | Uint32Array | Float64Array;

/** Frees the memory now. The collector would keep it for long, and set its next goal by it. */
function release(column: Column): void {
  (column.buffer as ArrayBuffer & { transfer(length: number): ArrayBuffer }).transfer(0);
}

/** The column itself if it has a place for `row`, and otherwise a longer copy that replaces it. */
export function withRoomFor<T extends Column>(column: T, row: number): T {
  if (row < column.length) return column;
  const longer = new (column.constructor as new (length: number) => T)(Math.max(256, row * 2));
  longer.set(column);
  release(column);
  return longer;
}

const hashBits = new BigUint64Array(1);
const hashHalves = new Uint32Array(hashBits.buffer);

/** A slot holds the two halves of a hash, then its number plus one, so that zero means free. */
const SLOT = 3;
const NUMBER = 2;

/** Numbers 64-bit hashes 0, 1, 2... in about 24 bytes each, where a `Map` of the keys would take over 100. */
export class KeyIndex {
  size = 0;
  private mask = 255;
  private slots = new Uint32Array((this.mask + 1) * SLOT);

  has(hash: bigint): boolean {
    hashBits[0] = hash;
    return this.slots[this.find(hashHalves, 0) + NUMBER] !== 0;
  }

  /** The key's number, which for a new key is the former `size`. */
  add(hash: bigint): number {
    hashBits[0] = hash;
    const slot = this.find(hashHalves, 0);
    const known = this.slots[slot + NUMBER] as number;
    if (known !== 0) return known - 1;
    this.fill(slot, hashHalves, 0, ++this.size);
    if (this.size > this.mask * 0.7) this.spread();
    return this.size - 1;
  }

  /** The slot that has the hash at `source[at]`, or the free one where it belongs. */
  private find(source: Uint32Array, at: number): number {
    const { slots, mask } = this;
    for (let index = (source[at] as number) & mask; ; index = (index + 1) & mask) {
      const slot = index * SLOT;
      if (slots[slot + NUMBER] === 0 || (slots[slot] === source[at] && slots[slot + 1] === source[at + 1])) return slot;
    }
  }

  private fill(slot: number, source: Uint32Array, at: number, numberPlusOne: number): void {
    this.slots[slot] = source[at] as number;
    this.slots[slot + 1] = source[at + 1] as number;
    this.slots[slot + NUMBER] = numberPlusOne;
  }

  private spread(): void {
    const old = this.slots;
    this.mask = this.mask * 2 + 1;
    this.slots = new Uint32Array(old.length * 2);
    for (let at = 0; at < old.length; at += SLOT)
      if (old[at + NUMBER] !== 0) this.fill(this.find(old, at), old, at, old[at + NUMBER] as number);
    release(old);
  }
}
