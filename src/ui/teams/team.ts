import { createContext, use } from 'react'
import type { Outputs } from '../api/client'

export type TeamDetail = Outputs['teams']['get']
export type TeamRow = Outputs['teams']['list']['items'][number]

export const TeamContext = createContext<TeamDetail | undefined>(undefined)

export function useTeam(): TeamDetail {
  const team = use(TeamContext)
  if (!team) throw new Error("Only a team's own pages have a team.")
  return team
}
