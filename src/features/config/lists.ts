import { z } from 'zod'

/** A key with nothing after it is an empty list. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])
}

/** A list of at most so many items, each known by its `key`. */
export function keyedListOf<Key extends string, Item extends Record<Key, string>>(
  item: z.ZodType<Item>,
  { key, max, what }: { key: Key; max: number; what: string },
): z.ZodType<Item[]> {
  return listOf(item).transform((items, ctx) => {
    if (items.length > max) ctx.addIssue({ code: 'custom', message: `must not list more than ${max} ${what}` })
    const seen = new Set<string>()
    for (const [index, { [key]: value }] of items.entries()) {
      if (seen.has(value)) ctx.addIssue({ code: 'custom', path: [index, key], message: `"${value}" is used twice` })
      seen.add(value)
    }
    return items
  })
}
