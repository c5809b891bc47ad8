import type { Services } from '../services'
import type { Question } from './question'

export function observeWebhook(_services: Services, _question: Question): void {}
