import { hash } from 'node:crypto'

export interface Random {
  /** From `least` to `most`, both included. */
  int(least: number, most: number): number
  chance(percent: number): boolean
  pick<Item>(items: readonly Item[]): Item
  shuffle<Item>(items: readonly Item[]): Item[]
}

/** A stream of its own for each name, so that the order in which things happen does not change what each one draws. */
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
        .map((item) => ({ item, place: next() }))
        .sort((one, other) => one.place - other.place)
        .map(({ item }) => item),
  }
}
