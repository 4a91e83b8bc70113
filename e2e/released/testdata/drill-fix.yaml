# A policy cures the retries. The backlog needs other code, and rests on an assumed size.
duration: 10s
outbound:
  myguard: {timeout: {attempt: 250ms}, retry: {attempts: 4, budget: off}, breaker: off}
services:
  mydb: {workers: 1, assumed: [workers], work: 100ms}
  myweb: {calls: [{to: mydb, async: true}]}
load: [{name: myload, to: myweb, rate: 570/m, even: true, outbound: myguard}]
