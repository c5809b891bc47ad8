export { TeamTab as default } from '@/ui/teams/team-tab'
