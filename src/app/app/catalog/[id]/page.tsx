export { SellerPage as default } from '@/ui/catalog/seller-page'
