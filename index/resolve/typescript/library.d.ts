// The built-in types and functions through which a repository's own types flow. Whatever is named here is external.
// A member that is left out gives a value of a built-in type.

interface Array<T> {
  [index: number]: T;
  at(): T; pop(): T; shift(): T;
  concat(): T[]; slice(): T[]; splice(): T[]; reverse(): T[]; toReversed(): T[]; fill(): T[]; values(): T[]; toArray(): T[];
  flat(): any[];
  entries(): [number, T][];
  next(): { value: T };
  sort(order?: (a: T, b: T) => number): T[];
  toSorted(order?: (a: T, b: T) => number): T[];
  filter(test: (item: T, index: number) => boolean): T[];
  find(test: (item: T, index: number) => boolean): T;
  findLast(test: (item: T, index: number) => boolean): T;
  findIndex(test: (item: T, index: number) => boolean): number;
  findLastIndex(test: (item: T, index: number) => boolean): number;
  some(test: (item: T, index: number) => boolean): boolean;
  every(test: (item: T, index: number) => boolean): boolean;
  forEach(visit: (item: T, index: number) => void): void;
  map<U>(turn: (item: T, index: number) => U): U[];
  flatMap<U>(turn: (item: T, index: number) => U | U[]): U[];
  reduce(join: (sum: T, item: T) => T): T;
  reduce<U>(join: (sum: U, item: T, index: number) => U, first: U): U;
  reduceRight<U>(join: (sum: U, item: T, index: number) => U, first: U): U;
}
type ReadonlyArray<T> = T[];
type ArrayLike<T> = T[];
type Iterable<T> = T[];
type Iterator<T> = T[];
type IterableIterator<T> = T[];
type AsyncIterable<T> = T[];
type AsyncIterableIterator<T> = T[];
type Generator<T> = T[];
type AsyncGenerator<T> = T[];
declare var Array: {
  new <T>(): T[];
  isArray(value: any): value is any[];
  from<T>(items: T[]): T[];
  from<T, U>(items: T[], turn: (item: T) => U): U[];
};

declare class Set<T> {
  constructor(items?: T[]);
  [index: number]: T;
  add(): this; keys(): T[]; values(): T[];
  forEach(visit: (item: T) => void): void;
}
type ReadonlySet<T> = Set<T>;

declare class Map<K, V> {
  constructor(entries?: [K, V][]);
  [index: number]: [K, V];
  get(): V; set(): this; keys(): K[]; values(): V[]; entries(): [K, V][];
  forEach(visit: (value: V, key: K) => void): void;
}
type ReadonlyMap<K, V> = Map<K, V>;
declare class WeakMap<K, V> extends Map<K, V> {}
declare class WeakRef<T> { constructor(target: T); deref(): T }

declare class Promise<T> {
  then<U>(next: (value: T) => U | Promise<U>): Promise<U>;
  catch(): Promise<T>;
  finally(): Promise<T>;
  static resolve<T>(value: T | Promise<T>): Promise<T>;
  static all<T>(values: (T | Promise<T>)[]): Promise<T[]>;
  static race<T>(values: (T | Promise<T>)[]): Promise<T>;
  static any<T>(values: (T | Promise<T>)[]): Promise<T>;
  static allSettled<T>(values: (T | Promise<T>)[]): Promise<{ value: T }[]>;
}
type PromiseLike<T> = Promise<T>;

type Record<K, V> = { [key: string]: V };
type Partial<T> = T;
type Required<T> = T;
type Readonly<T> = T;
type NonNullable<T> = T;
type NoInfer<T> = T;
type Pick<T> = T;
type Omit<T> = T;
type Exclude<T> = T;
type Extract<T> = T;

interface Object {}
declare var Object: {
  assign<T, U, V>(target: T, source: U, more: V): V & U & T;
  assign<T, U>(target: T, source: U): U & T;
  assign(target: any, a: any, b: any, c: any, ...more: any[]): any;
  create<T>(prototype: T): T & any;
  freeze<T>(value: T): T;
  seal<T>(value: T): T;
  defineProperty<T>(value: T): T;
  keys(): string[];
  values<T>(holder: { [key: string]: T }): T[];
  entries<T>(holder: { [key: string]: T }): [string, T][];
  fromEntries(): any;
  getPrototypeOf(): any;
};
declare var JSON: { parse(): any };
declare var Proxy: { new <T>(target: T): T };
declare function structuredClone<T>(value: T): T;
declare function require(): any;
declare function expect(): Assertion;
interface Assertion {}

declare namespace react {
  type FC<P> = (props: P) => any;
  type FunctionComponent<P> = FC<P>;
  type PropsWithChildren<P> = P;
  interface Context<T> {}
  interface RefObject<T> { current: T }
  type MutableRefObject<T> = RefObject<T>;
  class Component<P, S> { props: P; state: S }
  class PureComponent<P, S> extends Component<P, S> {}
  function createContext<T>(value: T): Context<T>;
  function useContext<T>(context: Context<T>): T;
  function useState<T>(first?: T | (() => T)): [T, (value: T) => void];
  function useRef<T>(first?: T): RefObject<T>;
  function useMemo<T>(make: () => T): T;
  function useCallback<T>(callback: T): T;
  function memo<T>(component: T): T;
}
