export { TeamLayout as default } from '@/ui/teams/team-layout'
