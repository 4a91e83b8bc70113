# The service can do 400 a second, and the load rises to 1,200. Users wait for one
# second. A long first-in, first-out queue serves only those who have left.
version: 1
title: Rising load with no shedding, first in first out, newest first, and priorities
name: none
duration: 60s
services:
  api: {workers: 20, work: {median: 45ms, p99: 130ms}}
load:
  - {name: checkout, to: api, route: POST /checkout, rate: 20/s, ramp_to: 200/s, keys: 1000, patience: 1s}
  - {name: browse, to: api, route: /browse, rate: 50/s, ramp_to: 500/s, keys: 1000, patience: 1s}
  - {name: analytics, to: api, route: /analytics, rate: 50/s, ramp_to: 500/s, keys: 1000, patience: 1s}
expect:
  - {from: 30s, success: at most 1%}

variants:
  - name: oldest first
    inbound: {api: {shed: {limit: 20, order: oldest_first, max_wait: 950ms}}}
    services: &gated {api: {inbound: api}}
    expect: [{from: 30s, p99: at least 900ms}]
  - name: newest first
    inbound: {api: {shed: {limit: 20, order: newest_first, max_wait: 950ms}}}
    services: *gated
    expect: [{from: 30s, succeeded: 11400, p99: 700ms}]
  - name: adaptive
    inbound: {api: {}}
    services: *gated
    expect: [{to: 15s, success: 98%}, {from: 30s, succeeded: 9000}]
  - name: priorities
    inbound:
      api:
        routes:
          - {match: POST /checkout, priority: critical}
          - {match: /analytics, priority: low}
    services: *gated
    expect:
      - {from: 30s, client: checkout, success: 90%}
      - {from: 40s, client: analytics, success: at most 20%}
