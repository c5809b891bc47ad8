import { type Command, InvalidArgumentError } from 'commander'
import { type Plan, PLANS } from '@/policy/plan'
import { dataCommand, organizationCommand } from './options'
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

  dataCommand(plans, 'list', "Show the plans' prices, and each organization's plan")
    .option('--json', 'print JSON')
    .action(async (options: Actions.Options) => (await actions()).list(options))
  dataCommand(
    plans,
    'on',
    'Turn plans on. An organization with no plan assigned gets 30 days of Team, and then Free',
  ).action(async (options: Actions.Options) => (await actions()).turnOn(options))
  dataCommand(plans, 'off', 'Turn plans off, and with them every limit that they set').action(
    async (options: Actions.Options) => (await actions()).turnOff(options),
  )
  dataCommand(plans, 'price', "Set a plan's price for a month")
    .argument('<plan>', PLAN_HELP, parsePlan)
    .argument('<euros...>', 'such as 49.90, or "none" to show no price')
    .action(async (plan: Plan, words: string[], options: Actions.Options) =>
      (await actions()).price(plan, words.join(' '), options),
    )
  organizationCommand(plans, 'assign', 'Put an organization on a plan, which ends its trial')
    .argument('<plan>', PLAN_HELP, parsePlan)
    .action(async (plan: Plan, options: Actions.Options) => (await actions()).assign(plan, options))
}
