export { TeamRulesTab as default } from '@/ui/teams/rules-tabs'
