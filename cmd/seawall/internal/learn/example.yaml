# The shop whose simulated traces are the built-in example.
duration: 100s
network: {delay: 0.2ms}
outbound:
  catalog: {timeout: {attempt: 300ms}, retry: {attempts: 3, base: 10ms, jitter: none, budget: off}, breaker: off, bulkhead: off}
services:
  web:
    replicas: 2
    routes:
      - match: GET /products/{id}
        work: {median: 3ms, p99: 9ms}
        calls:
          - together:
              - {to: catalog, route: GET /items/1, outbound: catalog}
              - {to: reviews, route: GET /reviews, optional: true}
      - match: POST /checkout
        work: {median: 5ms, p99: 15ms}
        calls:
          - {to: catalog, route: GET /items/1, outbound: catalog, times: 2}
          - {to: payments, route: POST /charges}
          - {to: mailer, async: true}
  catalog:
    routes:
      - match: GET /items/{id}
        work: {median: 2ms, p99: 6ms}
        errors: 2%
        calls: [{to: db, route: GET /query}]
  db: {workers: 3, work: {median: 35ms, p99: 200ms}}
  reviews: {work: {median: 20ms, p99: 50ms}, errors: 1%}
  payments: {work: {median: 120ms, p99: 400ms}}
  mailer: {work: {median: 200ms, p99: 600ms}}
load:
  - {to: web, route: GET /products/1, rate: 30/s}
  - {to: web, route: POST /checkout, rate: 5/s}
