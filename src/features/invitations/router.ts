import { router } from '../procedures/trpc'
import { accept } from './accept-invitation'
import { create } from './create-invitation'
import { list } from './list-invitations'
import { preview } from './preview-invitation'
import { revoke } from './revoke-invitation'

export const invitationsRouter = router({ list, create, revoke, preview, accept })
