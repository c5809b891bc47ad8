export { BudgetsTab as default } from '@/ui/teams/budgets-tab'
