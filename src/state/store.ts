// What a session remembers between calls. It holds only hashes and counts.
import { RecentMap } from "../util/recent-map.ts";

/** What a session remembers. A key may hold a whole call, since only its hash is kept. A value must hold no argument. */
export interface Store {
  /** A short hash, as the store makes of its keys. */
  readonly digest: (text: string) => string;
  read<Value>(key: string): Value | undefined;
  /** `undefined` removes the key. */
  write(key: string, value: object | undefined): void;
  /** Returns true only the first time for each key, also among parallel processes. */
  claim(key: string): boolean;
}

/** The part of a store that counts which notes have been given. */
export type Claims = Pick<Store, "claim">;

const KEPT_KEYS = 1000;

function shortSha256(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text, "base64").slice(0, 16);
}

export class MemoryStore implements Store {
  private readonly values = new RecentMap<string, object>(KEPT_KEYS);

  /** A hook passes a hash that needs no `node:crypto`, which takes longer to load than the whole hook takes to run. */
  constructor(readonly digest = shortSha256) {}

  read<Value>(key: string): Value | undefined {
    return this.values.get(this.digest(key)) as Value | undefined;
  }

  write(key: string, value: object | undefined): void {
    if (value) this.values.set(this.digest(key), value);
    else this.values.delete(this.digest(key));
  }

  claim(key: string): boolean {
    const isFirst = this.read(key) === undefined;
    this.write(key, {});
    return isFirst;
  }
}

const REMOVED = {};

/** Starts with the contents of another store, and keeps its own changes to itself. */
export class LayeredStore extends MemoryStore {
  constructor(private readonly base: Store) {
    super(base.digest);
  }

  override read<Value>(key: string): Value | undefined {
    const own = super.read<Value>(key);
    return own === REMOVED ? undefined : (own ?? this.base.read(key));
  }

  override write(key: string, value: object | undefined): void {
    super.write(key, value ?? REMOVED);
  }
}

/** Writes a value, and returns whether it can be read back. A write to a full disk is lost without an error. */
export function writeAndVerify(store: Store, key: string, value: object): boolean {
  store.write(key, value);
  return JSON.stringify(store.read(key)) === JSON.stringify(value);
}

/** Counts one more occurrence of `key`, and returns whether it is the third or a later one. */
export function isThirdTime(store: Claims, key: string): boolean {
  return !store.claim(`1 ${key}`) && !store.claim(`2 ${key}`);
}
