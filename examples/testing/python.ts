import { execFile } from 'node:child_process'
import { rm } from 'node:fs/promises'
import { resolve } from 'node:path'
import { promisify } from 'node:util'

const ENVIRONMENT = resolve('node_modules/.cache/python')
const OWN_PYTHON = `${ENVIRONMENT}/bin/python`
const INSTALLERS = [
  [['micromamba', 'create', '-y', '-p', ENVIRONMENT, '-c', 'conda-forge', 'eth-account']],
  [
    ['python3', '-m', 'venv', ENVIRONMENT],
    [OWN_PYTHON, '-m', 'pip', 'install', 'eth-account'],
  ],
]

async function succeed(commands: string[][]): Promise<boolean> {
  try {
    for (const [program = '', ...args] of commands) await promisify(execFile)(program, args, { maxBuffer: Infinity })
    return true
  } catch {
    return false
  }
}

/** A Python that has eth-account: the machine's own, or one that is installed for the tests on first use. */
export async function findPython(): Promise<string> {
  for (const python of [OWN_PYTHON, 'python3']) {
    if (await succeed([[python, '-c', 'from eth_account import Account; Account.sign_typed_data']])) return python
  }
  for (const commands of INSTALLERS) {
    await rm(ENVIRONMENT, { recursive: true, force: true })
    if (await succeed(commands)) return OWN_PYTHON
  }
  throw new Error('The Python example needs python3 with eth-account, and neither micromamba nor pip could install it.')
}
