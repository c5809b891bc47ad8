export { AgentRulesTab as default } from '@/ui/agents/rules-tab'
