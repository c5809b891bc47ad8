import { router } from '../procedures/trpc'
import { get } from './get-webhook'
import { remove } from './remove-webhook'
import { rotateSecret } from './rotate-secret'
import { set } from './set-webhook'
import { test } from './try-webhook'

export const webhookRouter = router({ get, set, rotateSecret, remove, test })
