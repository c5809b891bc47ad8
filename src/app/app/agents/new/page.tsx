export { NewAgentPage as default } from '@/ui/agents/new-agent-page'
