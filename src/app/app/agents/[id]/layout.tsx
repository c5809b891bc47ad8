export { AgentLayout as default } from '@/ui/agents/agent-layout'
