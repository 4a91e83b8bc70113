# For 20s, one in five of payments' replies is lost after the charge was made. A
# client that asks again charges twice, and one that does not loses the order. A key
# cures both, but only if the replica that gets the retry has heard of it.
version: 1
title: A lost reply is a double charge or a lost order, unless the retry has a key
name: retries
duration: 40s
inbound:
  payments: {idempotency: {ttl: 24h}}
outbound:
  shop: {timeout: {attempt: 500ms, total: 5s}, retry: {attempts: 5, budget: {ratio: 50%}}}
services:
  payments: {replicas: 3, work: {median: 30ms, p99: 150ms}, inbound: payments}
load:
  - {to: payments, route: POST /charges, rate: 100/s, outbound: shop}
faults:
  - {at: 10s, for: 20s, service: payments, lost_replies: 20%}
expect:
  - {success: 99.5%, duplicated: at least 400}

variants:
  - name: no retries
    load:
      - {to: payments, route: POST /charges, rate: 100/s, outbound: shop, verb: once}
    expect:
      - {duplicated: 0}
      - {from: 10s, to: 30s, success: at most 85%}
  - name: keys in each replica
    load: &keyed
      - {to: payments, route: POST /charges, rate: 100/s, outbound: shop, keyed: true}
    expect:
      - {success: 99.5%, duplicated: at least 200}
  - name: keys in a store
    services: {payments: {shared_keys: true}}
    load: *keyed
    expect:
      - {success: 99.5%, duplicated: 0}
