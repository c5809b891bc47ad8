export { CatalogPage as default } from '@/ui/catalog/catalog-page'
