export { WalletTab as default } from '@/ui/agents/wallet-tab'
