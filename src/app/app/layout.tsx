export { AppShell as default } from '@/ui/shell/app-shell'
