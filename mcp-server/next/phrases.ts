// Phrases that several `next` texts share. Each limits its retries, since an agent that is only told to retry loops.
// Avoid "do not A, or B", which an agent can read as permission to do B.

export const RETRY = 'repeat this exact call with this idempotencyKey'
export const RETRY_IF_KEYED = 'repeat this exact call, with the idempotencyKey if you have one'
export const THEN_TELL = 'After 3 tries, stop and tell the user.'
export const ONLY_IF_ASKED = 'Buy it anew (payAgain: true, no idempotencyKey) only if the user accepts paying twice.'
export const NOT_UNPROMPTED = 'Tell the user. Do not ask for another mandate unless they tell you to.'
export const NO_WAY_ROUND = 'Do not ask for this purchase again, in any form. Tell the user.'
export const ASK_ANEW = 'Tell the user. Only if they still want it, call again without idempotencyKey to ask anew.'
