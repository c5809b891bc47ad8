export { OrganizationRulesTab as default } from '@/ui/teams/rules-tabs'
