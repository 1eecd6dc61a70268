-- A table's notice: three numbers in a field of its head, which is the last key.
-- These functions go before the scripts that use them. Times are in microseconds.
local head, time = KEYS[#KEYS], redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local arrival, expiry, last_late = 0, 0, 0
local stored = redis.call('HGET', head, 'notice')
if stored then
  arrival, expiry, last_late = struct.unpack('<ddd', stored)
end
local is_in_force = arrival ~= 0 and now < expiry

local function save()
  redis.call('HSET', head, 'notice', struct.pack('<ddd', arrival, expiry, last_late))
end

local function allows(due)
  return now < due or (is_in_force and arrival <= due)
end

-- The table's generation, history and number of pushes.
local function position()
  return string.sub(redis.call('HGET', head, 'progress') or '', 9, 32)
end

local function announce(expected, due, ends)
  if position() ~= expected or not allows(due) then
    return 0
  elseif is_in_force then
    arrival, expiry = math.min(arrival, due), math.max(expiry, ends)
  else
    arrival, expiry = due, ends
  end
  save()
  return 1
end

-- Goes before the first write of a push that takes several. With no notice, the store had the push and lost it.
local function seal(expected, due)
  return arrival == 0 and 1 or announce(expected, due, math.huge)
end

local function withdraw()
  if is_in_force and expiry < math.huge then
    expiry = arrival
    save()
  end
  return 1
end

local function forget()
  if arrival ~= 0 then
    arrival, expiry = 0, 0
    save()
  end
  return 1
end

-- Runs a write of the head, unless readers have gone on without its push.
local function commit(due, write)
  if arrival == 0 then
    return write()
  elseif due ~= 0 and not allows(due) then
    return 0
  end
  local before = position()
  local written = write()
  if position() ~= before then
    -- Readers' round trips aren't atomic. This tells them that one may have straddled the write.
    arrival, expiry, last_late = 0, 0, now >= arrival and now or last_late
    save()
  end
  return written
end
