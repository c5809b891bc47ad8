import { isJsonObject, parseJson } from './json'

/** The paths of the fields to which a JSON-RPC client gives a new number on each try. */
export const JSON_RPC_COUNTERS = ['/id', '/params/_meta/progressToken']

const ID_STRING_OR_BRACE = /("id"\s*:\s*)("[^"\\]*"|-?\d+)|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[{}]/g

/** The ids of a JSON-RPC call or batch, each as JSON. Undefined for any other text. */
export function readCallIds(text: string): string[] | undefined {
  const calls = [text.includes('"jsonrpc"') ? parseJson(text) : undefined].flat()
  const ids = calls.map((call) =>
    isJsonObject(call) && call.jsonrpc === '2.0' && 'method' in call ? JSON.stringify(call.id ?? null) : undefined,
  )
  return ids.length > 0 && ids.every((id) => id !== undefined) ? ids : undefined
}

/** Replaces the ids in a JSON-RPC answer (JSON or server-sent events) without parsing it, so no other byte changes. */
export function renumber(answer: string, from: string[], to: string[]): string {
  const renamed = new Map(from.map((id, index) => [id, to[index]] as const).reverse())
  let depth = 0
  return answer.replace(ID_STRING_OR_BRACE, (token, name?: string, id = '') => {
    depth += Number(token === '{') - Number(token === '}')
    return name && depth === 1 ? name + (renamed.get(id as string) ?? id) : token
  })
}
