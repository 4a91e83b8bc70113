-- The sliding counter. It counts the latest period in which anything was booked,
-- which waiting calls may have moved into the future, and the period before that.
local function advance(start, used, previous, to)
  local elapsed = to - start
  if elapsed < period then
    return start, used, previous
  end
  return to - math.fmod(elapsed, period), 0, elapsed - period < period and used or 0
end

local start, used, previous = advance(first, second, third, now)

local booked, wait = 0, 0
if cost <= count then
  local at, taken, before = start, used, previous
  if cost > count - used then
    at, taken, before = start + period, 0, used
  end
  local room = count - taken - cost
  if before > room then
    at = at + period - floor(room * period / before)
  end
  wait = max(ceil(at - now), 0)
  if wait <= patience then
    start, used, previous = advance(start, used, previous, now + wait)
    booked, used = 1, used + cost
    save(start, used, previous, start + 2 * period - now)
  end
end

if used == 0 and previous == 0 then
  return reply(booked, wait, count, 0)
end
local remaining = 0
if start <= now then
  remaining = count - used - ceil(previous * (period - (now - start)) / period)
end
return reply(booked, wait, remaining, ceil(start + (used > 0 and 2 or 1) * period - now))
