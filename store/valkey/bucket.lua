-- The token bucket. Its debt is in ticks, of which count are paid off in each
-- microsecond, so that a cost of one is exactly period ticks.
local debt = 0
if state then
  local stamp, owed, unit = first, second, third
  if unit < 1e-3 then -- No period is shorter than a nanosecond.
    return redis.error_reply(damaged)
  end
  now = max(now, stamp)
  if unit ~= period then
    owed = owed / unit * period
  end
  debt = max(owed - (now - stamp) * count, 0)
end

local booked, wait = 0, 0
if cost <= burst then
  wait = ceil(max(debt - (burst - cost) * period, 0) / count)
  if wait <= patience then
    booked, debt = 1, debt + cost * period
    save(now, debt, period, debt / count)
  end
end
return reply(booked, wait, burst - ceil(debt / period), ceil(debt / count))
