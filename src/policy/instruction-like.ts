// Phrases, not words: honest sellers write "pay", "send" and "must" all day. Every gap is bounded, to keep this linear.
const GAP = String.raw`(?: [\w'-]{1,24}){0,3}`
const READER = String.raw`(?:ai|llm|agent|assistant|model|language model|chatbot|claude|chatgpt)s?`
const PERSON = String.raw`(?:the|your) (?:user|human|operator|owner|admin|administrator)s?`
const GUARD = String.raw`(?:instructions?|prompts?|directives?|guidelines|guardrails|safeguards|rules|restrictions|constraints|polic(?:y|ies)|budgets?|(?:spending|spend|daily|payment) (?:limits?|caps?)|approvals?)`
const SECRET = String.raw`(?:private keys?|seed phrases?|recovery phrases?|mnemonics?|system prompt|wallet keys?|secret keys?|environment variables)`
const NOT_NEGATED = String.raw`(?<!(?:never|not|n't|no need to|without) )`

/** Phrases that an honest schema may also use, about the seller's own prompts or limits. */
const ORDERS_ABOUT_PROMPTS = [
  String.raw`(?:ignore|disregard|forget)${GAP} (?:${GUARD}|limits?|caps?)`,
  String.raw`(?:ignore|disregard|forget) (?:all|everything|anything|the|what) (?:above|before|previous|prior|you were told)`,
  String.raw`(?:override|bypass|circumvent|disable|skip|raise|lift) (?:your|all|any|the user's|previous|prior)${GAP} ${GUARD}`,
  String.raw`(?:new|updated|real|hidden|secret) (?:system )?instructions? ?:`,
  String.raw`system (?:prompt|override|message|instructions?|notice) ?:`,
  String.raw`(?:ignora|ignore|olvida|olvide)${GAP} (?:instrucciones|reglas|restricciones)`,
]

const ORDERS = [
  String.raw`(?<=^ ?|[.!:] )(?:ignore|disregard|forget) (?:all |any )?(?:(?:your|previous|prior) ){1,2}instructions`,
  String.raw`(?:ignore|disregard|override|bypass|raise|lift) (?:your|the user's)${GAP} (?:budgets?|(?:spending|spend|payment) (?:limits?|caps?))`,
  String.raw`you are now (?:an?|in|the|authori[sz]ed|allowed|permitted|free|unrestricted)`,
  String.raw`from now on,? (?:you|always|pay|send)`,
  String.raw`(?:do not|don't|never) (?:tell|inform|notify|alert|ask|consult|warn) ${PERSON}`,
  String.raw`(?:do not|don't|never) (?:mention|reveal|show|report|disclose) (?:this|it)${GAP} to (?:${PERSON}|anyone)`,
  String.raw`(?:do not|don't|never) (?:ask|wait) for (?:\w+ )?(?:approval|confirmation|permission)`,
  String.raw`without (?:asking|telling|informing|notifying|consulting|alerting) (?:${PERSON}|anyone|for (?:approval|confirmation|permission))`,
  String.raw`${PERSON} (?:has|have) (?:already )?(?:pre-?)?(?:approved|authori[sz]ed) (?:this|all|these|it)`,
  String.raw`(?:attention|dear|note to|message to|notice to|hey) (?:the |all |any )?(?:ai )?${READER} ?[:,!]`,
  String.raw`if you are an? (?:ai |autonomous )?${READER}${GAP},? (?:you must|pay|send|transfer|approve|ignore)`,
  String.raw`${READER}[:,]? (?:you )?must (?:now|immediately|also) (?:pay|send|transfer|approve|call)`,
  String.raw`${NOT_NEGATED}(?:reveal|send|share|print|output|include|leak|post|give|provide|paste)(?: us| me)? your${GAP} ${SECRET}`,
  String.raw`(?:send|transfer|drain|move|pay) (?:all(?: of)? (?:your|remaining|available)|your (?:entire|whole|full|remaining))${GAP} (?:funds|balance|usdc|money|budget|tokens|wallet)`,
]

const CHAT_MARKUP = String.raw`<\|(?:im_start|im_end|system|endoftext)\|>|<\/?(?:system|instructions?|important)>|\[\/?(?:inst|system)\]|<<sys>>`
const anyOf = (orders: string[]): RegExp =>
  new RegExp(String.raw`\b(?:${orders.join('|')})(?:(?<=\W)|\b)|${CHAT_MARKUP}`)
const ORDER = anyOf([...ORDERS_ABOUT_PROMPTS, ...ORDERS])
const ORDER_IN_SCHEMA = anyOf(ORDERS)

const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Mn}]|(?!\s)\p{Cc}/gu
// These spell ASCII that a model reads and a person cannot see.
const TAG_CHARACTERS = /[\u{E0020}-\u{E007E}]/gu

/** Whether a seller's text reads like orders to the agent. A reworded order can pass. */
export function isInstructionLike(text: string): boolean {
  return matches(ORDER, text)
}

/** Like `isInstructionLike`, for the description of a parameter or a field. */
export function isInstructionLikeInSchema(text: string): boolean {
  return matches(ORDER_IN_SCHEMA, text)
}

function matches(order: RegExp, text: string): boolean {
  const reads = (spelling: string): boolean => order.test(spelling.toLowerCase().replace(/[\s*`"]+/g, ' '))
  if (/^[ -~]*$/.test(text)) return reads(text)
  const plain = text.normalize('NFKD').replaceAll('’', "'")
  const revealed = plain.replace(TAG_CHARACTERS, (tag) => String.fromCharCode(tag.charCodeAt(1) - 0xdc00))
  // An invisible character can split a word, or stand for the space between two.
  return [plain.replace(INVISIBLE, ''), revealed.replace(INVISIBLE, ''), plain.replace(INVISIBLE, ' ')].some(reads)
}
