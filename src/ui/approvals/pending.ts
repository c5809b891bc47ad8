import { useInfiniteQuery, useQuery } from '@tanstack/react-query'
import { groupBy } from '@/core/group-by'
import { LIVE, type Outputs, PAGED, useTRPC } from '../api/client'
import { useEveryPage } from '../api/every-page'
import type { Query } from '../kit/states'

export type Approval = Outputs['approvals']['get']

/** Payments that one answer decides: a single one, or all that wait only for the same new payee. */
export type ApprovalGroup = [Approval, ...Approval[]]

export function usePendingCounts(): Outputs['approvals']['pendingCount'] | undefined {
  return useQuery(useTRPC().approvals.pendingCount.queryOptions(undefined, LIVE)).data
}

/** Oldest first: that one expires first, and a newcomer moves nothing that a person is reading. */
export function usePendingGroups(): Query<ApprovalGroup[] | undefined> {
  const query = useInfiniteQuery(
    useTRPC().approvals.list.infiniteQueryOptions({ status: 'pending', limit: 200 }, PAGED),
  )
  const pending = useEveryPage(query)?.toReversed()
  const data = pending && [...groupBy(pending, ({ place }) => place).values()]
  return { data, error: query.error, refetch: query.refetch }
}

/** A payment that waits, and then the others that wait only for the same new payee. */
export function groupOf(approval: Approval, pending: ApprovalGroup[]): ApprovalGroup {
  return [approval, ...pending.flat().filter(({ id, place }) => place === approval.place && id !== approval.id)]
}
