import { hash } from 'node:crypto'

export interface Random {
  /** From `least` to `most`, both included. */
  int(least: number, most: number): number
  chance(percent: number): boolean
  pick<Item>(items: readonly Item[]): Item
  shuffle<Item>(items: readonly Item[]): Item[]
}

/** Each name has its own random stream, so that the order of events does not change what each part draws. */
export function randomFor(seed: number, ...name: (string | number)[]): Random {
  let draws = 0
  const next = (): number => hash('sha256', [seed, ...name, draws++].join('/'), 'buffer').readUInt32BE() / 2 ** 32
  const int = (least: number, most: number): number => least + Math.floor(next() * (most - least + 1))
  return {
    int,
    chance: (percent) => next() * 100 < percent,
    pick: (items) => items[int(0, items.length - 1)]!,
    shuffle: (items) =>
      items
        .map((item) => ({ item, order: next() }))
        .sort((one, other) => one.order - other.order)
        .map(({ item }) => item),
  }
}
