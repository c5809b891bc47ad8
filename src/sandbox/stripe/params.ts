import { z } from 'zod'
import type { Merchant } from './objects'
import { find } from './errors'

export const cents = z.coerce.number().int().positive()

/** Some of Stripe's categories. Any other gets the code of miscellaneous retail. */
const CATEGORY_CODES: Record<string, string> = {
  airlines_air_carriers: '4511',
  automated_fuel_dispensers: '5542',
  betting_casino_gambling: '7995',
  computer_software_stores: '5734',
  eating_places_restaurants: '5812',
  hotels_motels_and_resorts: '7011',
  taxicabs_limousines: '4121',
}

export const merchantParam = z
  .object({
    category: z.string().default('computer_software_stores'),
    name: z.string().default('Example Software'),
    network_id: z.string().default('1234567890'),
    country: z.string().default('US'),
  })
  .prefault({})
  .transform((given): Merchant => ({ ...given, category_code: CATEGORY_CODES[given.category] ?? '5999' }))

const seconds = z.coerce.number().int().optional()

export const listParams = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(10),
  starting_after: z.string().optional(),
  ending_before: z.string().optional(),
  created: z.strictObject({ gt: seconds, gte: seconds, lt: seconds, lte: seconds }).default({}),
})

/** One page of the items that match, newest first. */
export function pageOf<Item extends { id: string; created: number }>(
  oldestFirst: Item[],
  { limit, starting_after, ending_before, created }: z.output<typeof listParams>,
  matches: (item: Item) => boolean = () => true,
): object {
  const { gt = -1, gte = 0, lt = Infinity, lte = Infinity } = created
  const indexOf = (id: string): number => oldestFirst.indexOf(find(oldestFirst, id, 400))
  const items = oldestFirst
    .slice(ending_before ? indexOf(ending_before) + 1 : 0, starting_after ? indexOf(starting_after) : undefined)
    .filter((item) => item.created > gt && item.created >= gte && item.created < lt && item.created <= lte)
    .filter(matches)
  const data = (ending_before ? items.slice(0, limit) : items.slice(-limit)).reverse()
  return { object: 'list', data, has_more: items.length > limit }
}
