export { ActivityTab as default } from '@/ui/agents/activity-tab'
