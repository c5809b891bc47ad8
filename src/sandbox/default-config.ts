/** The organization of a sandbox that is given no config. The demo is written for it. */
export const DEFAULT_CONFIG = `
payees:
  - { host: $seller, network: "eip155:84532", address: $sellerPayTo }
agents:
  - name: scout
    policy: &policy
      allowHosts: [$seller]
      allowNetworks: ["eip155:84532"]
      maxUsdPerTx: 1
      dailyCapUsd: 5
      stepUpUsd: 0.50
  - name: analyst
    policy: { <<: *policy, dailyCapUsd: 10, stepUpUsd: 0.25 }
  - name: intern
    policy: { <<: *policy, maxUsdPerTx: 0.10, dailyCapUsd: 1, stepUpUsd: null }
`
