import PQueue from 'p-queue'

const READS_AT_ONCE = 2

/**
 * Batches lookups of ids that anyone can make up, such as keys. Concurrent lookups share one query, so a flood of them
 * takes only two connections. Each query starts after its lookups arrived, so no answer is stale.
 */
export function batchLookups<Found>(
  read: (ids: string[]) => Promise<Map<string, Found>>,
): (id: string) => Promise<Found | undefined> {
  const queue = new PQueue({ concurrency: READS_AT_ONCE })
  let next: { ids: Set<string>; found: Promise<Map<string, Found>> } | undefined

  function queueRead(): NonNullable<typeof next> {
    const ids = new Set<string>()
    const found = queue.add(async () => {
      // The queue may start this at once, before the first id has been added.
      await Promise.resolve()
      next = undefined
      return read([...ids])
    })
    return { ids, found }
  }

  return async (id) => {
    next ??= queueRead()
    next.ids.add(id)
    return (await next.found).get(id)
  }
}
