# A thousand clients arrive at one instant, at a service with room for 50. Without
# backoff they hammer it. With backoff alone they come back together, and again
# only 50 fit. Jitter spreads them out.
version: 1
title: A thousand clients fail at once, with no backoff, backoff, and each jitter
name: no backoff
duration: 30s
network: {delay: 5ms}
outbound:
  client:
    timeout: {attempt: 1s, total: 25s}
    retry: {attempts: 1000, base: 1us, cap: 1us, jitter: none, budget: off}
    breaker: off
services:
  api: {workers: 50, queue: 0, work: 100ms}
load:
  - {to: api, burst: 1000, instances: 1000, outbound: client}
expect:
  - {amplification: at least 50}

variants:
  - name: backoff alone
    outbound: {client: {retry: {base: 100ms, cap: 2s, jitter: none}}}
    expect: [{amplification: at least 9, p99: at least 20s}]
  - name: full jitter
    outbound: {client: {retry: {base: 100ms, cap: 2s, jitter: full}}}
    expect: &spread [{success: 100%, amplification: 6, p99: 6s}]
  - name: equal jitter
    outbound: {client: {retry: {base: 100ms, cap: 2s, jitter: equal}}}
    expect: *spread
  - name: decorrelated
    outbound: {client: {retry: {base: 100ms, cap: 2s, jitter: decorrelated}}}
    expect: *spread
