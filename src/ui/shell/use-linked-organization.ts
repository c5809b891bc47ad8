import { useQuery } from '@tanstack/react-query'
import { usePathname } from 'next/navigation'
import { useState } from 'react'
import { useTRPCClient } from '../api/client'

const LINK = /^\/app\/(?:approvals|mandates)\/([a-z]+_\w+)$/

/**
 * A link in a message can lead to any of the person's organizations, so a page load switches to that one first.
 * Gives whether that is over. If it fails, the page itself says what is wrong.
 */
export function useLinkedOrganization(): boolean {
  const api = useTRPCClient()
  const [id] = useState(LINK.exec(usePathname())?.[1])
  const { isPending } = useQuery({
    queryKey: ['followLink', id],
    queryFn: async () => {
      if (id) await Promise.allSettled([api.links.follow.mutate({ id })])
      return null
    },
    staleTime: 'static',
  })
  return !id || !isPending
}
