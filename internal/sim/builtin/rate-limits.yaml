# Each client may make 100 requests in 10 seconds, with bursts of 20 where the
# algorithm has them. One sends a batch of 50. One sends 100 just before the edge
# of a window and 100 just after. One sends 10,000 a second.
version: 1
title: Five algorithms under a batch of 50, a window's edge, and a flood
name: no limit
duration: 30s
inbound:
  api: {shed: off}
services:
  api: {workers: 20, queue: 1000, work: 10ms, inbound: api}
load:
  - {name: steady, to: api, rate: 100/s, keys: 100}
  - {name: batch, to: api, at: 3s, burst: 50}
  - {name: edge, to: api, at: 9900ms, for: 300ms, burst: 100, every: 200ms}
  - {name: flood, to: api, at: 20s, for: 3s, rate: 10000/s}
expect:
  - {client: steady, from: 20s, to: 23s, success: at most 40%}

x-steady: &steady {client: steady, success: 100%}
variants:
  - name: token bucket
    inbound: {api: {rate_limit: {rate: 100/10s, burst: 20}}}
    expect:
      - *steady
      - {client: batch, succeeded: 20 to 20}
      - {client: flood, succeeded: at most 50}
  - name: leaky bucket
    inbound: {api: {rate_limit: {rate: 100/10s, burst: 20, algorithm: leaky_bucket}}}
    expect:
      - *steady
      - {client: batch, succeeded: 20 to 21, p99: at least 1.9s}
  - name: fixed window
    inbound: {api: {rate_limit: {rate: 100/10s, algorithm: fixed_window}}}
    expect:
      - *steady
      - {client: edge, succeeded: 200}
  - name: sliding log
    inbound: {api: {rate_limit: {rate: 100/10s, algorithm: sliding_log}}}
    expect:
      - *steady
      - {client: edge, succeeded: 100 to 100}
  - name: sliding counter
    inbound: {api: {rate_limit: {rate: 100/10s, algorithm: sliding_counter}}}
    expect:
      - *steady
      - {client: edge, succeeded: 100 to 102}
