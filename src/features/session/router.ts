import { router } from '../procedures/trpc'
import { me } from './me'
import { setUp } from './set-up'
import { signUp } from './sign-up'
import { status } from './status'
import { switchOrganization } from './switch-organization'

export const sessionRouter = router({ status, me, setUp, signUp, switchOrganization })
