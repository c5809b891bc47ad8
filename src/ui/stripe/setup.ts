import type { Outputs } from '../api/client'

export type Setup = Outputs['stripe']['get']
export type Connection = NonNullable<Setup['connection']>
