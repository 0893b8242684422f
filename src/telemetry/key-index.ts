type Column = Uint8Array | Uint32Array | Float64Array;

/** The column itself if it has a place for `row`, and otherwise a longer copy. */
export function withRoomFor<T extends Column>(column: T, row: number): T {
  if (row < column.length) return column;
  const longer = new (column.constructor as new (length: number) => T)(Math.max(256, row * 2));
  longer.set(column);
  return longer;
}

const hashBits = new BigUint64Array(1);
const hashHalves = new Uint32Array(hashBits.buffer);

/** Numbers 64-bit hashes 0, 1, 2... in about 16 bytes each, where a `Map` of the keys would take over 100. */
export class KeyIndex {
  size = 0;
  private lows = new Uint32Array(0);
  private highs = new Uint32Array(0);
  /** Open addressing. Holds a key's number plus one, so that zero means free. */
  private slots = new Uint32Array(256);

  has(hash: bigint): boolean {
    return this.slots[this.slotOfHash(hash)] !== 0;
  }

  /** The key's number, which for a new key is the former `size`. */
  add(hash: bigint): number {
    const slot = this.slotOfHash(hash);
    const known = this.slots[slot] as number;
    if (known !== 0) return known - 1;
    const number = this.size++;
    this.lows = withRoomFor(this.lows, number);
    this.highs = withRoomFor(this.highs, number);
    this.lows[number] = hashHalves[0] as number;
    this.highs[number] = hashHalves[1] as number;
    this.slots[slot] = this.size;
    if (this.size * 2 > this.slots.length) this.spread();
    return number;
  }

  private slotOfHash(hash: bigint): number {
    hashBits[0] = hash;
    return this.slotOf(hashHalves[0] as number, hashHalves[1] as number);
  }

  private slotOf(low: number, high: number): number {
    const mask = this.slots.length - 1;
    for (let slot = low & mask; ; slot = (slot + 1) & mask) {
      const number = (this.slots[slot] as number) - 1;
      if (number < 0 || (this.lows[number] === low && this.highs[number] === high)) return slot;
    }
  }

  private spread(): void {
    this.slots = new Uint32Array(this.slots.length * 2);
    for (let number = 0; number < this.size; number++)
      this.slots[this.slotOf(this.lows[number] as number, this.highs[number] as number)] = number + 1;
  }
}
