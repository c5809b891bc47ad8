export { CardsTab as default } from '@/ui/agents/cards-tab'
