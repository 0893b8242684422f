// Storage for millions of numbers. The garbage collector lets its heap grow to several times what is live in it, so
// these keep their numbers outside it.

const PAGE_BITS = 14;
const PAGE = 2 ** PAGE_BITS;

/** A list of numbers that grows by pages, and so is never copied. What was not set is 0. */
export class Column {
  private readonly pages: (Float64Array | Uint32Array)[] = [];

  constructor(private readonly type: Float64ArrayConstructor | Uint32ArrayConstructor = Uint32Array) {}

  get(index: number): number {
    return this.pages[index >>> PAGE_BITS]?.[index % PAGE] ?? 0;
  }

  set(index: number, value: number): void {
    const page = this.pages[index >>> PAGE_BITS] ?? new this.type(PAGE);
    this.pages[index >>> PAGE_BITS] = page;
    page[index % PAGE] = value;
  }
}

/** Numbers each distinct text from 1 on. It keeps only a hash, so of a million texts two share a number once in 30,000 runs. */
export class Numbering {
  size = 0;
  private readonly hashes = new Column(Float64Array);
  /** An open hash table of numbers, at most half full. */
  private slots = new Uint32Array(PAGE);

  numberOf(text: string): number {
    const hash = Number(BigInt.asIntN(54, Bun.hash.wyhash(text)));
    const slot = this.slotOf(hash);
    const known = this.slots[slot];
    if (known) return known;
    this.slots[slot] = ++this.size;
    this.hashes.set(this.size, hash);
    if (2 * this.size > this.slots.length) this.grow();
    return this.size;
  }

  private slotOf(hash: number): number {
    const mask = this.slots.length - 1;
    let slot = hash & mask;
    while (this.slots[slot] && this.hashes.get(this.slots[slot] as number) !== hash) slot = (slot + 1) & mask;
    return slot;
  }

  private grow(): void {
    this.slots = new Uint32Array(2 * this.slots.length);
    for (let number = 1; number <= this.size; number++) this.slots[this.slotOf(this.hashes.get(number))] = number;
  }
}
