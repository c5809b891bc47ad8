-- All that counts against a budget, with the facts that rules read. Counters are sums over this.
CREATE VIEW spend AS
SELECT id, organization_id, agent_id, team_id, member_id, money, amount_micros, created_at AS at, closed_at, pay_to, asset,
  method, host, path, http_method, seller_listed, first_payment_to_host, first_payment_to_payee, mandate_id
FROM payments WHERE status NOT IN ('failed', 'expired')
UNION ALL
SELECT id, organization_id, agent_id, team_id, member_id, money, amount_micros, spent_at, created_at, pay_to, asset,
  NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
FROM transfers WHERE expected_at IS NULL;
