import type { UseInfiniteQueryResult } from '@tanstack/react-query'
import { useEffect } from 'react'
import { PAGED } from './client'

export const EVERY_PAGE = { getNextPageParam: PAGED.getNextPageParam }

/** Reads a bounded list to its end, for a choice among all of its items. */
export function useEveryPage<Item>(
  query: UseInfiniteQueryResult<{ pages: { items: Item[] }[] }, unknown>,
): Item[] | undefined {
  const { data, hasNextPage, isFetching, isError, fetchNextPage } = query
  useEffect(() => {
    if (hasNextPage && !isFetching && !isError) void fetchNextPage()
  }, [hasNextPage, isFetching, isError, fetchNextPage])
  return hasNextPage ? undefined : data?.pages.flatMap((page) => page.items)
}
