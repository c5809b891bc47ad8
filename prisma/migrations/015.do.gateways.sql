ALTER TYPE "wallet_mode" ADD VALUE 'gateway';

CREATE TABLE "gateway_keys" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "last_characters" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "revoked_at" TIMESTAMPTZ(3),
    "last_seen_at" TIMESTAMPTZ(3),
    "url" TEXT,
    "phrase_matches" BOOLEAN,

    CONSTRAINT "gateway_keys_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "gateway_account" (
    "id" INTEGER NOT NULL,
    "public_key" TEXT NOT NULL,
    "phrase_saved_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "gateway_account_pkey" PRIMARY KEY ("id"),
    CONSTRAINT "gateway_account_single_row" CHECK ("id" = 1)
);

CREATE TABLE "gateway_wallets" (
    "organization_id" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "path_index" INTEGER NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "gateway_wallets_pkey" PRIMARY KEY ("organization_id")
);

CREATE TABLE "withdrawals" (
    "organization_id" TEXT NOT NULL,
    "network" TEXT NOT NULL,
    "transaction" TEXT NOT NULL,
    "asset" TEXT NOT NULL,
    "pay_to" TEXT NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "withdrawals_pkey" PRIMARY KEY ("organization_id","network","transaction"),
    CONSTRAINT "withdrawals_amount_positive" CHECK ("amount_micros" > 0)
);

CREATE UNIQUE INDEX "gateway_keys_hash_key" ON "gateway_keys"("hash");
CREATE UNIQUE INDEX "gateway_wallets_address_key" ON "gateway_wallets"("address");
CREATE UNIQUE INDEX "gateway_wallets_path_index_key" ON "gateway_wallets"("path_index");

ALTER TABLE "gateway_wallets" ADD CONSTRAINT "gateway_wallets_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;
ALTER TABLE "withdrawals" ADD CONSTRAINT "withdrawals_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "gateway_wallets"("organization_id") ON DELETE RESTRICT ON UPDATE CASCADE;
