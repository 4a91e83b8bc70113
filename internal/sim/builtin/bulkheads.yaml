# The shop has 50 connections for three dependencies. When inventory hangs, its
# calls take them all. Walls of 20, 15 and 15 leave the others theirs. A wall that
# lets inventory have 45 leaves them too few.
version: 1
title: Inventory hangs beside pricing and shipping, with one pool or with walls
name: one pool of 50
duration: 60s
x-bare: &bare {timeout: {attempt: 10s}, retry: off, breaker: off, bulkhead: off}
outbound: {inventory: *bare, pricing: *bare, shipping: *bare}
services:
  shop:
    workers: 2000
    pool: 50
    routes:
      - {match: /stock, calls: [{to: inventory, outbound: inventory}]}
      - {match: /price, calls: [{to: pricing, outbound: pricing}]}
      - {match: /ship, calls: [{to: shipping, outbound: shipping}]}
  inventory: {work: {median: 45ms, p99: 130ms}}
  pricing: {work: {median: 45ms, p99: 130ms}}
  shipping: {work: {median: 45ms, p99: 130ms}}
load:
  - {name: inventory, to: shop, route: /stock, rate: 100/s, patience: 1s}
  - {name: pricing, to: shop, route: /price, rate: 100/s, patience: 1s}
  - {name: shipping, to: shop, route: /ship, rate: 100/s, patience: 1s}
faults:
  - {at: 15s, for: 25s, service: inventory, hung: true}
expect:
  - {client: pricing, from: 20s, to: 38s, success: at most 10%}

variants:
  - name: 20, 15 and 15
    outbound: {inventory: {bulkhead: {limit: 20}}, pricing: {bulkhead: {limit: 15}}, shipping: {bulkhead: {limit: 15}}}
    expect:
      - {client: pricing, success: 99.5%, p99: 150ms}
      - {client: shipping, success: 99.5%, p99: 150ms}
  - name: a wall at 90%
    outbound: {inventory: {bulkhead: {limit: 45}}}
    expect:
      - {client: pricing, from: 20s, to: 38s, success: at most 10%}
