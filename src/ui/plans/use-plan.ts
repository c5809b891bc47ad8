import { useQuery } from '@tanstack/react-query'
import { type Outputs, useTRPC } from '../api/client'

/** Null while plans are off, and until that is known. */
export function usePlan(): Outputs['plans']['get'] {
  return useQuery(useTRPC().plans.get.queryOptions()).data ?? null
}
