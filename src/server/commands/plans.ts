import { type Command, InvalidArgumentError } from 'commander'
import { type Plan, PLANS } from '@/policy/plan'
import type * as Actions from './plan-actions'

const PLAN_HELP = 'free, team or business'

function parsePlan(text: string): Plan {
  const plan = PLANS.find((name) => name === text.trim().toLowerCase())
  if (plan) return plan
  throw new InvalidArgumentError(`A plan is ${PLAN_HELP}.`)
}

const actions = (): Promise<typeof Actions> => import('./plan-actions')

export function addPlansCommands(program: Command): void {
  const plans = program.command('plans').description('Give plans to the organizations that you host')
  const command = (name: string, description: string): Command =>
    plans
      .command(name)
      .description(description)
      .option('--data <folder>', "the data folder (default: BUDGETBRAKE_DATA, or one in this user's home)")

  command('list', "Show the plans' prices, and each organization's plan")
    .option('--json', 'print JSON')
    .action(async (options: Actions.Options) => (await actions()).list(options))
  command('on', 'Turn plans on. An organization with no plan assigned gets 30 days of Team, and then Free').action(
    async (options: Actions.Options) => (await actions()).turnOn(options),
  )
  command('off', 'Turn plans off, and with them every limit that they set').action(async (options: Actions.Options) =>
    (await actions()).turnOff(options),
  )
  command('price', "Set a plan's price for a month")
    .argument('<plan>', PLAN_HELP, parsePlan)
    .argument('<euros...>', 'such as 49.90, or "none" to show no price')
    .action(async (plan: Plan, words: string[], options: Actions.Options) =>
      (await actions()).price(plan, words.join(' '), options),
    )
  command('assign', 'Put an organization on a plan, which ends its trial')
    .argument('<plan>', PLAN_HELP, parsePlan)
    .option('--organization <id or name>', 'needed where there is more than one')
    .action(async (plan: Plan, options: Actions.Options) => (await actions()).assign(plan, options))
}
