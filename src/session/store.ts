import { RecentMap } from "../util/recent-map.ts";

/** What a session remembers. A key may hold a whole call, since only its digest is kept. A value holds no such text. */
export interface Store {
  digest(text: string): string;
  /** Only what this build wrote under the key. */
  read<Value>(key: string): Value | undefined;
  /** `undefined` removes the key. */
  write(key: string, value: object | undefined): void;
  /** True the first time, also among parallel processes. */
  claim(key: string): boolean;
  /** Whether nothing outlasts this one event, as for a hook in a sandbox. */
  forgets(): boolean;
}

const KEPT_KEYS = 1000;

export class MemoryStore implements Store {
  private readonly values = new RecentMap<string, object>(KEPT_KEYS);

  digest(text: string): string {
    return process.getBuiltinModule("node:crypto").hash("sha256", text, "base64").slice(0, 16);
  }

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

  forgets(): boolean {
    return false;
  }
}

/** Writes a value, and returns whether it can be read back. A write to a full disk is lost without an error. */
export function writeAndVerify(store: Store, key: string, value: object): boolean {
  store.write(key, value);
  return JSON.stringify(store.read(key)) === JSON.stringify(value);
}

/** Counts this time, and tells whether it is at least the third. */
export function isThirdTime(store: Store, key: string): boolean {
  return !store.claim(`1 ${key}`) && !store.claim(`2 ${key}`);
}
