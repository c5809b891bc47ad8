import { type Command, Option } from 'commander'
import type * as Actions from './operator-actions'
import { dataCommand, organizationCommand } from './options'

const actions = (): Promise<typeof Actions> => import('./operator-actions')

function freezeCommand(program: Command, name: string, description: string): Command {
  return organizationCommand(program, name, description)
    .option('--agent <id or name>', 'only this agent')
    .addOption(new Option('--all', 'every organization').conflicts(['organization', 'agent']))
}

export function addOperatorCommands(program: Command): void {
  dataCommand(program, 'reset-password', "Set a person's password from standard input, and sign them out")
    .argument('<email>', 'the address that they sign in with')
    .action(async (email: string, options: Actions.Options) => (await actions()).resetPassword(email, options))
  freezeCommand(program, 'freeze', 'Deny every new payment of an organization, of an agent, or of all').action(
    async (options: Actions.Options) => (await actions()).setFrozen(true, options),
  )
  freezeCommand(program, 'unfreeze', 'Let an organization, an agent or every organization pay again')
    .option('--force', 'even if restored books have not caught up, so that a cap may be passed')
    .action(async (options: Actions.Options) => (await actions()).setFrozen(false, options))
  dataCommand(program, 'revoke-key', "Revoke an agent's key, with its open approvals and mandates")
    .argument('[id]', "the key's id. Without it, the key itself is read from standard input")
    .action(async (id: string | undefined, options: Actions.Options) => (await actions()).revokeKey(id, options))
}
