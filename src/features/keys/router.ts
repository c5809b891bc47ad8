import { router } from '../procedures/trpc'
import { create } from './create-key'
import { list } from './list-keys'
import { revoke } from './revoke-key'

export const keysRouter = router({ list, create, revoke })
