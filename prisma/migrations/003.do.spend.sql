-- All that counts against a budget, with the facts that rules read. Counters are sums over this.
-- A card's increment counts at its own moment, and not as a further payment.
CREATE VIEW spend AS
SELECT id, organization_id, agent_id, team_id, member_id, mandate_id, money, created_at AS at, closed_at,
  amount_micros - increments_micros AS amount_micros, 1 AS payments, coalesce(judge_micros, amount_micros) AS judge_micros,
  pay_to, asset, method, host, path, http_method, seller_listed, first_payment_to_host, first_payment_to_payee,
  merchant_category, merchant_category_code, merchant_country, charge
FROM payments WHERE status NOT IN ('failed', 'expired')
UNION ALL
SELECT id, organization_id, agent_id, i."teamId", i."memberId", i."mandateId", money, i.at, closed_at,
  i.micros, 0, i."judgeMicros",
  pay_to, asset, method, host, path, http_method, seller_listed, first_payment_to_host, i."firstPaymentToPayee",
  merchant_category, merchant_category_code, merchant_country, charge
FROM payments, jsonb_to_recordset(increments) AS i(
  "teamId" text, "memberId" text, "mandateId" text, at timestamptz(3), micros bigint, "judgeMicros" bigint, "firstPaymentToPayee" boolean)
WHERE increments IS NOT NULL AND status NOT IN ('failed', 'expired')
UNION ALL
SELECT id, organization_id, agent_id, team_id, member_id, NULL, money, spent_at, created_at,
  amount_micros, 1, amount_micros,
  pay_to, asset, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
  NULL, NULL, NULL, NULL
FROM transfers WHERE expected_at IS NULL;
