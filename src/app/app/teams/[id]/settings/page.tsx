export { TeamSettingsTab as default } from '@/ui/teams/settings-tab'
