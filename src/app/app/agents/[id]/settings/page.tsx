export { AgentSettingsTab as default } from '@/ui/agents/settings-tab'
