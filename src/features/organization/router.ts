import { router } from '../procedures/trpc'
import { create } from './create-organization'
import { freeze, unfreeze } from './freeze-organization'
import { get } from './get-organization'
import { update } from './update-organization'

export const organizationRouter = router({ get, create, update, freeze, unfreeze })
