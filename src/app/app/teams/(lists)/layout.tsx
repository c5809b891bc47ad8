export { TeamsLayout as default } from '@/ui/teams/teams-layout'
