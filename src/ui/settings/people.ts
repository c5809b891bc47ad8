import { useInfiniteQuery } from '@tanstack/react-query'
import { type Outputs, useTRPC } from '../api/client'
import { EVERY_PAGE, useEveryPage } from '../api/every-page'
import type { Option } from '../kit/fields'
import { useDisabledReason } from '../shell/viewer'

export type Person = Outputs['members']['list']['items'][number]

/** Everyone in the organization, once loaded, for a role that may list them. */
export function usePeople({ enabled = true } = {}): Person[] | undefined {
  const mayList = !useDisabledReason('readAll')
  const options = { ...EVERY_PAGE, enabled: enabled && mayList }
  return useEveryPage(useInfiniteQuery(useTRPC().members.list.infiniteQueryOptions({ limit: 200 }, options)))
}

export function toPersonOption({ id, name, email }: Person): Option {
  return { value: id, label: `${name} (${email})` }
}
