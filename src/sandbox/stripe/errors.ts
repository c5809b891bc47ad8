import type { Answer } from './objects'

export function errorAnswer(status: number, message: string, fields: object = {}): Answer {
  return {
    status,
    body: { error: { type: status >= 500 ? 'api_error' : 'invalid_request_error', message, ...fields } },
  }
}

/** An error of Stripe's API, thrown where it is found. */
export class StripeApiError extends Error {
  readonly answer: Answer

  constructor(message: string, code?: string, status = 400) {
    super(message)
    this.answer = errorAnswer(status, message, { code })
  }
}

/** Stripe answers 404 for an id in the path, and 400 for one in a parameter. */
export function find<Item extends { id: string }>(items: Item[], id: string, status: 400 | 404 = 404): Item {
  const item = items.findLast((each) => each.id === id)
  if (!item) throw new StripeApiError(`No such object: '${id}'`, 'resource_missing', status)
  return item
}
