"""Pays one x402 API through Budgetbrake's agent API.

    pip install eth-account
    export BUDGETBRAKE_URL=... BUDGETBRAKE_AGENT_KEY=... BUDGETBRAKE_WALLET_KEY=...
    python pay.py URL [IDEMPOTENCY_KEY]

It makes a GET and follows no redirect. To retry a purchase, pass the key that it printed.
"""

import base64
import http.client
import ipaddress
import json
import os
import re
import sys
import threading
import time
import uuid
from urllib.parse import urlsplit
from urllib.request import HTTPError, Request, urlopen

from eth_account import Account

USDC = {8453: "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913", 84532: "0x036cbd53842c5426634e7929541ec2318f3dcf7e"}
CHAIN_IDS = {"eip155:8453": 8453, "base": 8453, "eip155:84532": 84532, "base-sepolia": 84532}
LEASE_RENEWAL_SECONDS = 10
MAX_VALIDITY_SECONDS = 300
CLOCK_LEAD_SECONDS = 30


def call(procedure, **fields):
    request = Request(
        f"{os.environ['BUDGETBRAKE_URL'].rstrip('/')}/api/agent/{procedure}",
        json.dumps(fields).encode(),
        {"Authorization": f"Bearer {os.environ['BUDGETBRAKE_AGENT_KEY']}", "Content-Type": "application/json"},
    )
    try:
        with urlopen(request, timeout=45) as response:
            return json.load(response)["result"]["data"]
    except HTTPError as error:
        raise OSError(f"{procedure}: {error.read().decode()}") from None


def get(url, must_be_public, headers):
    """Sends once and follows no redirect, which would take the payment to a host that nobody checked."""
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = connect(parts.netloc, timeout=600)
    connection.connect()
    if must_be_public and not ipaddress.ip_address(connection.sock.getpeername()[0]).is_global:
        raise OSError(f"{parts.hostname} has no public address")
    connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""), headers=headers)
    response = connection.getresponse()
    return response, response.read()


def sign(wallet, typed_data, offer):
    """Signs only a short-lived USDC transfer on the seller's own terms, whatever the server says."""
    domain, message = typed_data["domain"], typed_data["message"]
    chain_id = CHAIN_IDS[offer["network"]]
    excess_seconds = int(message["validBefore"]) - time.time() - MAX_VALIDITY_SECONDS
    if not (
        list(typed_data["types"]) == ["TransferWithAuthorization"]
        and (domain["chainId"], domain["verifyingContract"].lower()) == (chain_id, USDC[chain_id])
        and (message["from"].lower(), message["to"].lower()) == (wallet.address.lower(), offer["payTo"].lower())
        and int(message["value"]) == int(offer.get("amount") or offer["maxAmountRequired"])
        and excess_seconds <= CLOCK_LEAD_SECONDS
    ):
        raise ValueError("the server asked for terms that are not the seller's")
    time.sleep(max(excess_seconds, 0))
    signature = Account.sign_typed_data(wallet.key, full_message=typed_data).signature
    return {"signature": "0x" + bytes(signature).hex(), "authorization": message}


def payment_header(challenge, offer, payload):
    if challenge["x402Version"] == 1:
        name, payment = "X-PAYMENT", {"scheme": offer["scheme"], "network": offer["network"]}
    else:
        echoed = {field: challenge[field] for field in ("resource", "extensions") if field in challenge}
        name, payment = "PAYMENT-SIGNATURE", {"accepted": offer, **echoed}
    payment.update(x402Version=challenge["x402Version"], payload=payload)
    return {name: base64.b64encode(json.dumps(payment).encode()).decode()}


def try_call(procedure, **fields):
    """Once it has signed, a server that goes away must not cost us the response."""
    try:
        call(procedure, **fields)
    except OSError as error:
        print(error, file=sys.stderr)


def renew_lease(intent_id, done):
    while not done.wait(LEASE_RENEWAL_SECONDS):
        try_call("renewLease", intentId=intent_id)


def pay(url, key):
    wallet = Account.from_key(os.environ["BUDGETBRAKE_WALLET_KEY"].strip())
    host = call("checkHost", url=url)
    if not host["allowed"]:
        sys.exit(json.dumps(host))
    response, body = get(url, host["requirePublicAddress"], {})
    if response.status != 402:
        return response, body

    header = response.getheader("PAYMENT-REQUIRED")
    challenge = json.loads(base64.b64decode(header) if header else body)
    answer = call(
        "authorize",
        idempotencyKey=key,
        keyGenerated=re.fullmatch(r"auto_[0-9a-f-]{36}", key) is not None,
        clientId=str(uuid.uuid4()),
        url=url,
        method="GET",
        paymentRequired=challenge,
        walletAddress=wallet.address,
    )
    if answer["decision"] != "allow":
        sys.exit(json.dumps(answer))
    print(f"Paying {answer['amountUsd']} USD with the key {answer['idempotencyKey']}", file=sys.stderr)

    done = threading.Event()
    threading.Thread(target=renew_lease, args=(answer["intentId"], done), daemon=True).start()
    receipt = {"outcome": "cancelled" if answer["replayed"] else "not_sent"}
    try:
        if answer["offerIndex"] is None:
            sys.exit("An earlier payment is still open, on terms that the seller no longer offers.")
        offer = challenge["accepts"][answer["offerIndex"]]
        headers = payment_header(challenge, offer, sign(wallet, answer["typedData"], offer))
        receipt = {"outcome": "no_answer"}
        response, body = get(url, host["requirePublicAddress"], headers)
        receipt = {"outcome": "answered", "httpStatus": response.status}
        return response, body
    finally:
        done.set()
        try_call("reportReceipt", intentId=answer["intentId"], **receipt)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    answered, content = pay(sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else f"auto_{uuid.uuid4()}")
    sys.stdout.buffer.write(content)
    sys.exit(0 if answered.status < 400 else f"The seller answered {answered.status}.")
