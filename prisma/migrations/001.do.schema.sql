-- CreateSchema
CREATE SCHEMA IF NOT EXISTS "public";

-- CreateEnum
CREATE TYPE "wallet_mode" AS ENUM ('client', 'cdp');

-- CreateEnum
CREATE TYPE "approval_status" AS ENUM ('pending', 'approved', 'denied', 'expired');

-- CreateEnum
CREATE TYPE "mandate_status" AS ENUM ('pending', 'active', 'exhausted', 'rejected', 'revoked', 'expired');

-- CreateEnum
CREATE TYPE "money_kind" AS ENUM ('real', 'test');

-- CreateEnum
CREATE TYPE "seller_status" AS ENUM ('candidate', 'listed', 'suspended');

-- CreateEnum
CREATE TYPE "import_status" AS ENUM ('running', 'done', 'failed', 'cancelled');

-- CreateEnum
CREATE TYPE "webhook_mode" AS ENUM ('enforce', 'observe');

-- CreateEnum
CREATE TYPE "outcome" AS ENUM ('allow', 'deny', 'hold');

-- CreateEnum
CREATE TYPE "block_kind" AS ENUM ('denial', 'outright', 'hold', 'replay');

-- CreateEnum
CREATE TYPE "channel_kind" AS ENUM ('slack', 'email');

-- CreateEnum
CREATE TYPE "language" AS ENUM ('en', 'es');

-- CreateEnum
CREATE TYPE "plan" AS ENUM ('free', 'team', 'business');

-- CreateEnum
CREATE TYPE "payment_status" AS ENUM ('authorized', 'submitted', 'pending_settlement', 'settled', 'failed', 'expired');

-- CreateEnum
CREATE TYPE "delivery" AS ENUM ('unknown', 'delivered', 'not_delivered');

-- CreateEnum
CREATE TYPE "role" AS ENUM ('viewer', 'member', 'auditor', 'admin', 'owner');

-- CreateEnum
CREATE TYPE "rule_scope" AS ENUM ('agent', 'team', 'org');

-- CreateTable
CREATE TABLE "agents" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "team_id" TEXT,
    "member_id" TEXT,
    "policy_version" INTEGER NOT NULL,
    "policy" JSONB NOT NULL,
    "admissions" JSONB NOT NULL DEFAULT '[]',
    "wallet_address" TEXT,
    "wallet_mode" "wallet_mode" NOT NULL DEFAULT 'client',
    "freeze_on_out_of_policy" BOOLEAN NOT NULL DEFAULT false,
    "frozen_at" TIMESTAMPTZ(3),
    "archived_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "agents_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "policy_versions" (
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "policy" JSONB NOT NULL,
    "actor" JSONB NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "policy_versions_pkey" PRIMARY KEY ("agent_id","version")
);

-- CreateTable
CREATE TABLE "agent_keys" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "last_characters" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "last_used_at" TIMESTAMPTZ(3),
    "revoked_at" TIMESTAMPTZ(3),

    CONSTRAINT "agent_keys_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "approvals" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "key_id" TEXT,
    "decision_id" TEXT NOT NULL,
    "idempotency_key" TEXT NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "status" "approval_status" NOT NULL,
    "holds" TEXT[],
    "rule_ids" TEXT[],
    "place" TEXT NOT NULL,
    "method" TEXT NOT NULL,
    "money" "money_kind" NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "host" TEXT,
    "resource" TEXT NOT NULL,
    "network" TEXT,
    "pay_to" TEXT,
    "decided_by" JSONB,
    "note" TEXT,
    "payment_id" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "decided_at" TIMESTAMPTZ(3),
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "approvals_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "mandates" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "key_id" TEXT NOT NULL,
    "status" "mandate_status" NOT NULL,
    "money" "money_kind" NOT NULL,
    "purpose" TEXT NOT NULL,
    "context" JSONB NOT NULL,
    "methods" TEXT[],
    "hosts" TEXT[],
    "merchant_categories" TEXT[],
    "merchant_countries" TEXT[],
    "recipients" TEXT[],
    "max_micros" BIGINT NOT NULL,
    "spent_micros" BIGINT NOT NULL,
    "max_payments" INTEGER,
    "used_payments" INTEGER NOT NULL,
    "duration_minutes" INTEGER NOT NULL,
    "decided_by" JSONB,
    "note" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "decided_at" TIMESTAMPTZ(3),
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "mandates_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "installation" (
    "id" INTEGER NOT NULL,
    "secret_check" TEXT NOT NULL,
    "encrypted_nonce_key" TEXT,

    CONSTRAINT "installation_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "cards" (
    "organization_id" TEXT NOT NULL,
    "stripe_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "last4" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "cards_pkey" PRIMARY KEY ("organization_id","stripe_id")
);

-- CreateTable
CREATE TABLE "card_records" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "stripe_id" TEXT NOT NULL,
    "card_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "payment_id" TEXT,
    "state" JSONB NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "card_records_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "card_captures" (
    "payment_id" TEXT NOT NULL,
    "stripe_id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "unapproved_micros" BIGINT NOT NULL DEFAULT 0,
    "captured_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "card_captures_pkey" PRIMARY KEY ("payment_id","stripe_id")
);

-- CreateTable
CREATE TABLE "past_card_links" (
    "id" BIGSERIAL NOT NULL,
    "organization_id" TEXT NOT NULL,
    "card_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "linked_at" TIMESTAMPTZ(3) NOT NULL,
    "unlinked_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "past_card_links_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "card_refunds" (
    "organization_id" TEXT NOT NULL,
    "stripe_id" TEXT NOT NULL,
    "card_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "team_id" TEXT,
    "member_id" TEXT,
    "payment_id" TEXT,
    "merchant_name" TEXT NOT NULL,
    "pay_to" TEXT,
    "authorization_id" TEXT,
    "money" "money_kind" NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "card_refunds_pkey" PRIMARY KEY ("organization_id","stripe_id")
);

-- CreateTable
CREATE TABLE "card_cursors" (
    "organization_id" TEXT NOT NULL,
    "read_until" TIMESTAMPTZ(3) NOT NULL,
    "after_payment_id" TEXT NOT NULL DEFAULT '',

    CONSTRAINT "card_cursors_pkey" PRIMARY KEY ("organization_id")
);

-- CreateTable
CREATE TABLE "sellers" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "host" TEXT NOT NULL,
    "status" "seller_status" NOT NULL,
    "pay_to" JSONB NOT NULL,
    "rotates_pay_to" BOOLEAN NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "next_check_at" TIMESTAMPTZ(3),

    CONSTRAINT "sellers_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "seller_endpoints" (
    "seller_id" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "method" TEXT NOT NULL,
    "query" TEXT NOT NULL DEFAULT '',
    "description" TEXT NOT NULL DEFAULT '',
    "offers" JSONB NOT NULL DEFAULT '[]',
    "cheapest_micros" BIGINT,
    "confirmed_at" TIMESTAMPTZ(3),
    "checked_at" TIMESTAMPTZ(3),
    "problem_code" TEXT,
    "problem_message" TEXT,

    CONSTRAINT "seller_endpoints_pkey" PRIMARY KEY ("seller_id","url","method")
);

-- CreateTable
CREATE TABLE "catalog_imports" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "url" TEXT NOT NULL,
    "status" "import_status" NOT NULL,
    "pages" INTEGER NOT NULL DEFAULT 0,
    "next_offset" INTEGER NOT NULL DEFAULT 0,
    "total" INTEGER,
    "added_sellers" INTEGER NOT NULL DEFAULT 0,
    "added_endpoints" INTEGER NOT NULL DEFAULT 0,
    "skipped" INTEGER NOT NULL DEFAULT 0,
    "problem_code" TEXT,
    "problem_message" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "finished_at" TIMESTAMPTZ(3),

    CONSTRAINT "catalog_imports_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "wallets" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "network" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "registered_at" TIMESTAMPTZ(3) NOT NULL,
    "retired_at" TIMESTAMPTZ(3),
    "cursor_block" BIGINT,
    "cursor_hash" TEXT,
    "clock_offset_ms" BIGINT NOT NULL DEFAULT 0,
    "logged_micros" DECIMAL(80,0),
    "checked_block" BIGINT,
    "checked_micros" DECIMAL(80,0),
    "folded_block" BIGINT,
    "balance_micros" BIGINT,
    "balance_at" TIMESTAMPTZ(3),

    CONSTRAINT "wallets_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "block_marks" (
    "wallet_id" TEXT NOT NULL,
    "number" BIGINT NOT NULL,
    "hash" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "block_marks_pkey" PRIMARY KEY ("wallet_id","number")
);

-- CreateTable
CREATE TABLE "wallet_balances" (
    "wallet_id" TEXT NOT NULL,
    "month" TEXT NOT NULL,
    "is_opening" BOOLEAN NOT NULL,
    "organization_id" TEXT NOT NULL,
    "network" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "block_number" BIGINT NOT NULL,
    "block_time" TIMESTAMPTZ(3) NOT NULL,
    "micros" DECIMAL(80,0),

    CONSTRAINT "wallet_balances_pkey" PRIMARY KEY ("wallet_id","month","is_opening")
);

-- CreateTable
CREATE TABLE "wallet_flows" (
    "wallet_id" TEXT NOT NULL,
    "block_number" BIGINT NOT NULL,
    "in_micros" DECIMAL(80,0) NOT NULL,
    "in_count" INTEGER NOT NULL,
    "out_micros" DECIMAL(80,0) NOT NULL,
    "out_at" TIMESTAMPTZ(3),
    "is_unwatched" BOOLEAN NOT NULL,

    CONSTRAINT "wallet_flows_pkey" PRIMARY KEY ("wallet_id","block_number")
);

-- CreateTable
CREATE TABLE "chain_statuses" (
    "network" TEXT NOT NULL,
    "confirmed_block" BIGINT,
    "caught_up_at" TIMESTAMPTZ(3),
    "problem" TEXT,
    "problem_since" TIMESTAMPTZ(3),

    CONSTRAINT "chain_statuses_pkey" PRIMARY KEY ("network")
);

-- CreateTable
CREATE TABLE "transfers" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT,
    "team_id" TEXT,
    "member_id" TEXT,
    "network" TEXT NOT NULL,
    "asset" TEXT NOT NULL,
    "money" "money_kind" NOT NULL,
    "wallet_address" TEXT NOT NULL,
    "pay_to" TEXT NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "transaction" TEXT NOT NULL,
    "log_index" INTEGER NOT NULL,
    "nonce" TEXT,
    "block_number" BIGINT NOT NULL,
    "spent_at" TIMESTAMPTZ(3) NOT NULL,
    "expected_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "transfers_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "decision_webhooks" (
    "organization_id" TEXT NOT NULL,
    "encrypted_url" TEXT NOT NULL,
    "encrypted_secret" TEXT NOT NULL,
    "mode" "webhook_mode" NOT NULL,
    "timeout_ms" INTEGER NOT NULL,

    CONSTRAINT "decision_webhooks_pkey" PRIMARY KEY ("organization_id")
);

-- CreateTable
CREATE TABLE "stripe_connections" (
    "organization_id" TEXT NOT NULL,
    "encrypted_secrets" TEXT NOT NULL,
    "money" "money_kind" NOT NULL,
    "connected_at" TIMESTAMPTZ(3) NOT NULL,
    "last_real_time_event_at" TIMESTAMPTZ(3),
    "last_ordinary_event_at" TIMESTAMPTZ(3),

    CONSTRAINT "stripe_connections_pkey" PRIMARY KEY ("organization_id")
);

-- CreateTable
CREATE TABLE "cdp_connections" (
    "organization_id" TEXT NOT NULL,
    "encrypted_secrets" TEXT NOT NULL,
    "connected_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "cdp_connections_pkey" PRIMARY KEY ("organization_id")
);

-- CreateTable
CREATE TABLE "decisions" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "key_id" TEXT,
    "source_address" TEXT NOT NULL,
    "outcome" "outcome" NOT NULL,
    "reasons" TEXT[],
    "money" "money_kind" NOT NULL,
    "policy_version" INTEGER NOT NULL,
    "team_rules_version" INTEGER,
    "organization_rules_version" INTEGER NOT NULL,
    "spend" JSON NOT NULL,
    "detail" JSON NOT NULL,
    "balance_micros" BIGINT,
    "payment_id" TEXT,
    "approval_id" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "decisions_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "blocks" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "decision_id" TEXT NOT NULL,
    "kind" "block_kind" NOT NULL,
    "codes" TEXT NOT NULL,
    "money" "money_kind" NOT NULL,
    "counterparty" TEXT NOT NULL,
    "resource_hash" BIGINT NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "network" TEXT,
    "wallet_address" TEXT,
    "balance_micros" BIGINT,
    "allowance_micros" BIGINT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "blocks_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "ledgers" (
    "organization_id" TEXT NOT NULL,
    "settings_version" BIGINT NOT NULL DEFAULT 0,
    "audit_sequence" BIGINT NOT NULL DEFAULT 0,
    "audit_head" TEXT NOT NULL DEFAULT '',

    CONSTRAINT "ledgers_pkey" PRIMARY KEY ("organization_id")
);

-- CreateTable
CREATE TABLE "counters" (
    "organization_id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "window_start" TIMESTAMPTZ(3) NOT NULL,
    "bucket" TEXT NOT NULL,
    "micros" BIGINT NOT NULL,
    "count" INTEGER NOT NULL,
    "expires_at" TIMESTAMPTZ(3),

    CONSTRAINT "counters_pkey" PRIMARY KEY ("organization_id","name","window_start","bucket")
);

-- CreateTable
CREATE TABLE "audit_events" (
    "organization_id" TEXT NOT NULL,
    "sequence" BIGINT NOT NULL,
    "type" TEXT NOT NULL,
    "actor" JSON NOT NULL,
    "agent_id" TEXT,
    "subject_id" TEXT,
    "data" JSON NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "hash" TEXT NOT NULL,

    CONSTRAINT "audit_events_pkey" PRIMARY KEY ("organization_id","sequence")
);

-- CreateTable
CREATE TABLE "notices" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "content" JSONB NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "notices_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "notification_channels" (
    "organization_id" TEXT NOT NULL,
    "kind" "channel_kind" NOT NULL,
    "encrypted_url" TEXT,
    "sent_at" TIMESTAMPTZ(3)[] DEFAULT ARRAY[]::TIMESTAMPTZ(3)[],
    "leased_until" TIMESTAMPTZ(3),
    "retry_at" TIMESTAMPTZ(3),
    "failures" INTEGER NOT NULL DEFAULT 0,
    "failed_at" TIMESTAMPTZ(3),
    "failure_code" TEXT,
    "failure_detail" TEXT,

    CONSTRAINT "notification_channels_pkey" PRIMARY KEY ("organization_id","kind")
);

-- CreateTable
CREATE TABLE "unsent_notices" (
    "organization_id" TEXT NOT NULL,
    "kind" "channel_kind" NOT NULL,
    "notice_id" TEXT NOT NULL,
    "failure_audited" BOOLEAN NOT NULL DEFAULT false,

    CONSTRAINT "unsent_notices_pkey" PRIMARY KEY ("organization_id","kind","notice_id")
);

-- CreateTable
CREATE TABLE "organizations" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "language" "language" NOT NULL DEFAULT 'en',
    "approval_lifetime_seconds" INTEGER NOT NULL DEFAULT 900,
    "rules_version" INTEGER NOT NULL DEFAULT 0,
    "plan" "plan",
    "frozen_at" TIMESTAMPTZ(3),
    "restoring_from" TIMESTAMPTZ(3),
    "restored_at" TIMESTAMPTZ(3),
    "refunds_lost_since" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "organizations_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "teams" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "rules_version" INTEGER NOT NULL DEFAULT 0,
    "frozen_at" TIMESTAMPTZ(3),
    "deleted_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "teams_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "team_members" (
    "organization_id" TEXT NOT NULL,
    "team_id" TEXT NOT NULL,
    "member_id" TEXT NOT NULL,

    CONSTRAINT "team_members_pkey" PRIMARY KEY ("team_id","member_id")
);

-- CreateTable
CREATE TABLE "plans_on" (
    "id" INTEGER NOT NULL,
    "since" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "plans_on_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "plan_prices" (
    "plan" "plan" NOT NULL,
    "euro_cents" INTEGER NOT NULL,

    CONSTRAINT "plan_prices_pkey" PRIMARY KEY ("plan")
);

-- CreateTable
CREATE TABLE "payments" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "team_id" TEXT,
    "member_id" TEXT,
    "decision_id" TEXT,
    "approval_id" TEXT,
    "mandate_id" TEXT,
    "idempotency_key" TEXT NOT NULL,
    "fingerprint" TEXT NOT NULL,
    "method" TEXT NOT NULL,
    "money" "money_kind" NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "judge_micros" BIGINT,
    "increments" JSONB,
    "increments_micros" BIGINT NOT NULL,
    "captured_micros" BIGINT,
    "unapproved_micros" BIGINT,
    "seen_micros" BIGINT NOT NULL,
    "status" "payment_status" NOT NULL,
    "delivery" "delivery" NOT NULL,
    "host" TEXT,
    "resource" TEXT NOT NULL,
    "path" TEXT,
    "http_method" TEXT,
    "asset" TEXT,
    "seller_listed" BOOLEAN,
    "first_payment_to_host" BOOLEAN,
    "first_payment_to_payee" BOOLEAN,
    "merchant_category" TEXT,
    "merchant_category_code" TEXT,
    "merchant_country" TEXT,
    "charge" TEXT,
    "network" TEXT,
    "pay_to" TEXT,
    "wallet_address" TEXT,
    "wallet_mode" "wallet_mode",
    "encrypted_signature" TEXT,
    "sign_failed" BOOLEAN NOT NULL DEFAULT false,
    "nonce" TEXT,
    "valid_before" TIMESTAMPTZ(3),
    "client_id" TEXT,
    "lease_at" TIMESTAMPTZ(3) NOT NULL,
    "in_doubt" BOOLEAN NOT NULL,
    "paid_again" BOOLEAN NOT NULL,
    "replays" INTEGER NOT NULL,
    "http_status" INTEGER,
    "seller_reason" TEXT,
    "reported_transaction" TEXT,
    "transaction" TEXT,
    "block_number" BIGINT,
    "settled_at" TIMESTAMPTZ(3),
    "closed_at" TIMESTAMPTZ(3),
    "settled_after_release" BOOLEAN NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "payments_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "refunds" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "payment_intent" TEXT,
    "reason" TEXT,
    "attempts" INTEGER NOT NULL,
    "stripe_id" TEXT,
    "stripe_status" TEXT,
    "problem" TEXT,
    "look_at" TIMESTAMPTZ(3),

    CONSTRAINT "refunds_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "key_aliases" (
    "organization_id" TEXT NOT NULL,
    "agent_id" TEXT NOT NULL,
    "idempotency_key" TEXT NOT NULL,
    "payment_id" TEXT NOT NULL,

    CONSTRAINT "key_aliases_pkey" PRIMARY KEY ("agent_id","idempotency_key")
);

-- CreateTable
CREATE TABLE "users" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "email_verified" BOOLEAN NOT NULL DEFAULT false,
    "image" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "users_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "sessions" (
    "id" TEXT NOT NULL,
    "token" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "active_organization_id" TEXT,
    "ip_address" TEXT,
    "user_agent" TEXT,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "sessions_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "accounts" (
    "id" TEXT NOT NULL,
    "account_id" TEXT NOT NULL,
    "provider_id" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "password" TEXT,
    "access_token" TEXT,
    "refresh_token" TEXT,
    "id_token" TEXT,
    "access_token_expires_at" TIMESTAMPTZ(3),
    "refresh_token_expires_at" TIMESTAMPTZ(3),
    "scope" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "accounts_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "verifications" (
    "id" TEXT NOT NULL,
    "identifier" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,

    CONSTRAINT "verifications_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "members" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "user_id" TEXT NOT NULL,
    "role" "role" NOT NULL,
    "daily_cap_micros" BIGINT,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "members_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "invitations" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "role" "role" NOT NULL,
    "token_hash" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "invitations_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "rules" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "scope" "rule_scope" NOT NULL,
    "scope_id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "definition" JSONB NOT NULL,
    "from_chat" BOOLEAN NOT NULL,
    "counts_from" TIMESTAMPTZ(3) NOT NULL,
    "expires_at" TIMESTAMPTZ(3),
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "rules_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "rule_set_versions" (
    "organization_id" TEXT NOT NULL,
    "scope_id" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "rules" JSONB NOT NULL,
    "actor" JSONB NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "rule_set_versions_pkey" PRIMARY KEY ("scope_id","version")
);

-- CreateTable
CREATE TABLE "known_payees" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "host" TEXT NOT NULL,
    "network" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "source" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "known_payees_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "blocked_payees" (
    "organization_id" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "blocked_payees_pkey" PRIMARY KEY ("organization_id","address")
);

-- CreateTable
CREATE TABLE "statements" (
    "id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "month" TEXT NOT NULL,
    "closed_at" TIMESTAMPTZ(3) NOT NULL,
    "closed_by" JSONB NOT NULL,
    "audit_sequence" BIGINT NOT NULL,
    "audit_head" TEXT NOT NULL,
    "names" JSONB NOT NULL,
    "contents" JSONB NOT NULL,

    CONSTRAINT "statements_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "statement_lines" (
    "statement_id" TEXT NOT NULL,
    "organization_id" TEXT NOT NULL,
    "month" TEXT NOT NULL,
    "cause" TEXT,
    "kind" TEXT NOT NULL,
    "source_id" TEXT NOT NULL,
    "reference" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "money" "money_kind" NOT NULL,
    "amount_micros" BIGINT NOT NULL,
    "out_of_policy_micros" BIGINT NOT NULL,
    "expected_micros" BIGINT NOT NULL,
    "method" TEXT NOT NULL,
    "agent_id" TEXT,
    "team_id" TEXT,
    "member_id" TEXT,
    "seller" TEXT,
    "resource" TEXT,
    "network" TEXT,
    "wallet_address" TEXT,
    "pay_to" TEXT,
    "payment_id" TEXT,
    "decision_id" TEXT,

    CONSTRAINT "statement_lines_pkey" PRIMARY KEY ("source_id","statement_id","reference","at")
);

-- CreateIndex
CREATE INDEX "agents_organization_id_wallet_address_idx" ON "agents"("organization_id", "wallet_address");

-- CreateIndex
CREATE UNIQUE INDEX "agents_organization_id_name_key" ON "agents"("organization_id", "name") WHERE (archived_at IS NULL);

-- CreateIndex
CREATE UNIQUE INDEX "agent_keys_hash_key" ON "agent_keys"("hash");

-- CreateIndex
CREATE INDEX "agent_keys_agent_id_idx" ON "agent_keys"("agent_id");

-- CreateIndex
CREATE INDEX "approvals_agent_id_idempotency_key_idx" ON "approvals"("agent_id", "idempotency_key");

-- CreateIndex
CREATE INDEX "approvals_fingerprint_expires_at_idx" ON "approvals"("fingerprint", "expires_at");

-- CreateIndex
CREATE INDEX "approvals_organization_id_created_at_id_idx" ON "approvals"("organization_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "approvals_open_idx" ON "approvals"("organization_id", "expires_at") WHERE (status IN ('pending', 'approved') AND payment_id IS NULL);

-- CreateIndex
CREATE INDEX "approvals_not_delivering_idx" ON "approvals"("organization_id", "host", "money", "decided_at") WHERE ('seller_not_delivering' = ANY (holds));

-- CreateIndex
CREATE INDEX "mandates_organization_id_created_at_id_idx" ON "mandates"("organization_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "mandates_live_idx" ON "mandates"("agent_id", "expires_at") WHERE (status IN ('pending', 'active', 'exhausted'));

-- CreateIndex
CREATE INDEX "cards_agent_id_idx" ON "cards"("agent_id");

-- CreateIndex
CREATE UNIQUE INDEX "card_records_payment_id_key" ON "card_records"("payment_id");

-- CreateIndex
CREATE INDEX "card_captures_organization_id_captured_at_idx" ON "card_captures"("organization_id", "captured_at");

-- CreateIndex
CREATE INDEX "card_captures_organization_id_updated_at_idx" ON "card_captures"("organization_id", "updated_at");

-- CreateIndex
CREATE INDEX "past_card_links_organization_id_card_id_idx" ON "past_card_links"("organization_id", "card_id");

-- CreateIndex
CREATE INDEX "card_refunds_organization_id_authorization_id_idx" ON "card_refunds"("organization_id", "authorization_id");

-- CreateIndex
CREATE INDEX "card_refunds_organization_id_created_at_idx" ON "card_refunds"("organization_id", "created_at");

-- CreateIndex
CREATE INDEX "sellers_organization_id_created_at_id_idx" ON "sellers"("organization_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "sellers_status_next_check_at_idx" ON "sellers"("status", "next_check_at");

-- CreateIndex
CREATE UNIQUE INDEX "sellers_organization_id_host_key" ON "sellers"("organization_id", "host");

-- CreateIndex
CREATE INDEX "catalog_imports_organization_id_created_at_idx" ON "catalog_imports"("organization_id", "created_at");

-- CreateIndex
CREATE INDEX "catalog_imports_status_idx" ON "catalog_imports"("status");

-- CreateIndex
CREATE UNIQUE INDEX "wallets_organization_id_address_network_key" ON "wallets"("organization_id", "address", "network");

-- CreateIndex
CREATE INDEX "block_marks_created_at_idx" ON "block_marks"("created_at");

-- CreateIndex
CREATE INDEX "wallet_balances_organization_id_address_network_idx" ON "wallet_balances"("organization_id", "address", "network");

-- CreateIndex
CREATE INDEX "transfers_organization_id_wallet_address_network_block_numb_idx" ON "transfers"("organization_id", "wallet_address", "network", "block_number");

-- CreateIndex
CREATE INDEX "transfers_organization_id_created_at_id_idx" ON "transfers"("organization_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "transfers_nonce_idx" ON "transfers"("nonce") WHERE (nonce IS NOT NULL);

-- CreateIndex
CREATE UNIQUE INDEX "transfers_organization_id_network_transaction_log_index_key" ON "transfers"("organization_id", "network", "transaction", "log_index");

-- CreateIndex
CREATE INDEX "blocks_organization_id_money_created_at_idx" ON "blocks"("organization_id", "money", "created_at");

-- CreateIndex
CREATE INDEX "counters_expires_at_idx" ON "counters"("expires_at") WHERE (expires_at IS NOT NULL);

-- CreateIndex
CREATE INDEX "audit_events_organization_id_type_sequence_idx" ON "audit_events"("organization_id", "type", "sequence");

-- CreateIndex
CREATE INDEX "audit_events_agent_id_sequence_idx" ON "audit_events"("agent_id", "sequence");

-- CreateIndex
CREATE INDEX "audit_events_subject_id_idx" ON "audit_events"("subject_id");

-- CreateIndex
CREATE INDEX "notices_created_at_idx" ON "notices"("created_at");

-- CreateIndex
CREATE UNIQUE INDEX "notices_organization_id_subject_key" ON "notices"("organization_id", "subject");

-- CreateIndex
CREATE INDEX "unsent_notices_notice_id_idx" ON "unsent_notices"("notice_id");

-- CreateIndex
CREATE UNIQUE INDEX "teams_organization_id_name_key" ON "teams"("organization_id", "name") WHERE (deleted_at IS NULL);

-- CreateIndex
CREATE INDEX "team_members_member_id_idx" ON "team_members"("member_id");

-- CreateIndex
CREATE UNIQUE INDEX "payments_nonce_key" ON "payments"("nonce");

-- CreateIndex
CREATE INDEX "payments_organization_id_created_at_id_idx" ON "payments"("organization_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "payments_agent_id_created_at_id_idx" ON "payments"("agent_id", "created_at", "id");

-- CreateIndex
CREATE INDEX "payments_open_idx" ON "payments"("organization_id", "wallet_address", "valid_before") WHERE (closed_at IS NULL);

-- CreateIndex
CREATE INDEX "payments_by_kind_idx" ON "payments"("organization_id", "status", "money", "method", "delivery", "created_at", "id") WHERE (closed_at IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_closed_idx" ON "payments"("organization_id", "network", "block_number") WHERE (block_number IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_undelivered_idx" ON "payments"("fingerprint") WHERE (delivery <> 'delivered' AND status NOT IN ('failed', 'expired') AND NOT paid_again);

-- CreateIndex
CREATE INDEX "payments_mandate_id_created_at_id_idx" ON "payments"("mandate_id", "created_at", "id") WHERE (mandate_id IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_incremented_idx" ON "payments"("organization_id") WHERE (increments IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_unapproved_idx" ON "payments"("organization_id", "created_at", "id") WHERE (unapproved_micros > 0);

-- CreateIndex
CREATE INDEX "payments_settled_idx" ON "payments"("organization_id", "host", "money", "created_at") WHERE (status = 'settled' AND host IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_bought_nothing_idx" ON "payments"("organization_id", "host", "created_at", "id", "money", "amount_micros") WHERE (status = 'settled' AND delivery = 'not_delivered');

-- CreateIndex
CREATE INDEX "payments_by_settlement_idx" ON "payments"("organization_id", "money", "settled_at") WHERE (settled_at IS NOT NULL);

-- CreateIndex
CREATE INDEX "payments_learned_late_idx" ON "payments"("organization_id", "closed_at") WHERE (timezone('UTC', settled_at) < date_trunc('month', timezone('UTC', closed_at)));

-- CreateIndex
CREATE INDEX "payments_organization_id_charge_idx" ON "payments"("organization_id", "charge") WHERE (charge IS NOT NULL);

-- CreateIndex
CREATE UNIQUE INDEX "payments_agent_id_idempotency_key_key" ON "payments"("agent_id", "idempotency_key") WHERE (NOT sign_failed);

-- CreateIndex
CREATE INDEX "refunds_organization_id_payment_intent_idx" ON "refunds"("organization_id", "payment_intent");

-- CreateIndex
CREATE INDEX "refunds_look_at_idx" ON "refunds"("look_at") WHERE (look_at IS NOT NULL);

-- CreateIndex
CREATE UNIQUE INDEX "users_email_key" ON "users"("email");

-- CreateIndex
CREATE UNIQUE INDEX "sessions_token_key" ON "sessions"("token");

-- CreateIndex
CREATE INDEX "sessions_user_id_idx" ON "sessions"("user_id");

-- CreateIndex
CREATE INDEX "accounts_user_id_idx" ON "accounts"("user_id");

-- CreateIndex
CREATE INDEX "verifications_identifier_idx" ON "verifications"("identifier");

-- CreateIndex
CREATE INDEX "members_user_id_idx" ON "members"("user_id");

-- CreateIndex
CREATE UNIQUE INDEX "members_organization_id_user_id_key" ON "members"("organization_id", "user_id");

-- CreateIndex
CREATE UNIQUE INDEX "invitations_token_hash_key" ON "invitations"("token_hash");

-- CreateIndex
CREATE INDEX "invitations_organization_id_idx" ON "invitations"("organization_id");

-- CreateIndex
CREATE INDEX "rules_organization_id_idx" ON "rules"("organization_id");

-- CreateIndex
CREATE UNIQUE INDEX "rules_scope_id_name_key" ON "rules"("scope_id", "name");

-- CreateIndex
CREATE UNIQUE INDEX "known_payees_organization_id_host_network_address_key" ON "known_payees"("organization_id", "host", "network", "address");

-- CreateIndex
CREATE UNIQUE INDEX "statements_organization_id_month_key" ON "statements"("organization_id", "month");

-- CreateIndex
CREATE INDEX "statement_lines_organization_id_month_statement_id_money_idx" ON "statement_lines"("organization_id", "month", "statement_id", "money");

-- AddForeignKey
ALTER TABLE "agents" ADD CONSTRAINT "agents_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "agents" ADD CONSTRAINT "agents_member_id_fkey" FOREIGN KEY ("member_id") REFERENCES "members"("id") ON DELETE SET NULL ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "agents" ADD CONSTRAINT "agents_team_id_fkey" FOREIGN KEY ("team_id") REFERENCES "teams"("id") ON DELETE SET NULL ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "policy_versions" ADD CONSTRAINT "policy_versions_agent_id_fkey" FOREIGN KEY ("agent_id") REFERENCES "agents"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "agent_keys" ADD CONSTRAINT "agent_keys_agent_id_fkey" FOREIGN KEY ("agent_id") REFERENCES "agents"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "cards" ADD CONSTRAINT "cards_agent_id_fkey" FOREIGN KEY ("agent_id") REFERENCES "agents"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "seller_endpoints" ADD CONSTRAINT "seller_endpoints_seller_id_fkey" FOREIGN KEY ("seller_id") REFERENCES "sellers"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "wallets" ADD CONSTRAINT "wallets_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "block_marks" ADD CONSTRAINT "block_marks_wallet_id_fkey" FOREIGN KEY ("wallet_id") REFERENCES "wallets"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "decision_webhooks" ADD CONSTRAINT "decision_webhooks_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "stripe_connections" ADD CONSTRAINT "stripe_connections_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "cdp_connections" ADD CONSTRAINT "cdp_connections_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "ledgers" ADD CONSTRAINT "ledgers_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "unsent_notices" ADD CONSTRAINT "unsent_notices_organization_id_kind_fkey" FOREIGN KEY ("organization_id", "kind") REFERENCES "notification_channels"("organization_id", "kind") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "unsent_notices" ADD CONSTRAINT "unsent_notices_notice_id_fkey" FOREIGN KEY ("notice_id") REFERENCES "notices"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "teams" ADD CONSTRAINT "teams_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "team_members" ADD CONSTRAINT "team_members_team_id_fkey" FOREIGN KEY ("team_id") REFERENCES "teams"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "team_members" ADD CONSTRAINT "team_members_member_id_fkey" FOREIGN KEY ("member_id") REFERENCES "members"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "sessions" ADD CONSTRAINT "sessions_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "accounts" ADD CONSTRAINT "accounts_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE CASCADE ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "members" ADD CONSTRAINT "members_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "members" ADD CONSTRAINT "members_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "invitations" ADD CONSTRAINT "invitations_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "rules" ADD CONSTRAINT "rules_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "known_payees" ADD CONSTRAINT "known_payees_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "blocked_payees" ADD CONSTRAINT "blocked_payees_organization_id_fkey" FOREIGN KEY ("organization_id") REFERENCES "organizations"("id") ON DELETE RESTRICT ON UPDATE CASCADE;
