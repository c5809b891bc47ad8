import { router } from '../procedures/trpc'
import { add, markRotating, pin, remove, removeEndpoint, suspend } from './change-seller'
import { cancel, latest, start } from './import/procedures'
import { get, list } from './list-sellers'
import { verify } from './verify'

export const catalogRouter = router({
  list,
  get,
  add,
  verify,
  pin,
  markRotating,
  suspend,
  remove,
  removeEndpoint,
  imports: { start, latest, cancel },
})
