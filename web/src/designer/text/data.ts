/** A file's values, with aliases and merge keys expanded and every scalar as it was spelled. */

/** A number or a boolean. It stays text, so that the branch 1.10 does not become 1.1. */
export class Bare {
  constructor(readonly text: string) {}
}

/** A value under a tag such as `!unsafe` or `!vault`. */
export class Tagged {
  constructor(
    readonly tag: string,
    readonly value: Data,
  ) {}
}

export type Data = null | string | Bare | Tagged | Data[] | DataMap;
export type DataMap = Map<string, Data>;

export const NULL = /^(~|null|Null|NULL|)$/;
/** What YAML 1.1, which the server reads, takes for a boolean or a number. */
export const BARE =
  /^(yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF|[-+]?(\d|\.\d)[\d_]*(:[0-5]?\d)*(\.[\d_]*)?([eE][-+]?\d+)?|[-+]?0[xb][\da-fA-F_]+|[-+]?\.(inf|Inf|INF|nan|NaN|NAN))$/;

export const mapOf = (values: Record<string, Data>): DataMap => new Map(Object.entries(values));

export function textOf(data: Data | undefined): string {
  if (data instanceof Tagged) return textOf(data.value);
  return data instanceof Bare ? data.text : typeof data === "string" ? data : "";
}

export function copy<T extends Data>(data: T): T {
  if (data instanceof Map) return new Map([...(data as DataMap)].map(([key, value]) => [key, copy(value)])) as T;
  return Array.isArray(data) ? (data.map(copy) as T) : data;
}

export function same(one: Data | undefined, other: Data | undefined): boolean {
  if (one instanceof Bare) return other instanceof Bare && one.text === other.text;
  if (one instanceof Tagged) return other instanceof Tagged && one.tag === other.tag && same(one.value, other.value);
  if (Array.isArray(one)) {
    return Array.isArray(other) && one.length === other.length && one.every((item, index) => same(item, other[index]));
  }
  if (one instanceof Map) {
    return (
      other instanceof Map && one.size === other.size && [...one].every(([key, value]) => same(value, other.get(key)))
    );
  }
  return one === other;
}

/** From what JSON can hold. */
export function asData(plain: unknown): Data {
  if (plain === null || typeof plain === "string") return plain;
  if (Array.isArray(plain)) return plain.map(asData);
  return typeof plain === "object"
    ? new Map(Object.entries(plain).map(([name, each]) => [name, asData(each)]))
    : new Bare(String(plain));
}
