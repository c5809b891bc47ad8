import { router } from '../procedures/trpc'
import { create } from './create-team'
import { remove } from './delete-team'
import { freeze, unfreeze } from './freeze-team'
import { get } from './get-team'
import { list } from './list-teams'
import { rename } from './rename-team'
import { assignAgent, removeAgent } from './team-agents'
import { addMember, removeMember } from './team-members'

export const teamsRouter = router({
  list,
  get,
  create,
  rename,
  delete: remove,
  freeze,
  unfreeze,
  assignAgent,
  removeAgent,
  addMember,
  removeMember,
})
