-- Writes to some hashes, all or none. Returns 0 if any is not as expected.
--
-- ARGV holds the seconds that retired fields stay readable, then four counted lists for each key:
-- fields with their expected values, fields with their new values, fields to retire, and fields to delete.
local grace, hashes, at = tonumber(ARGV[1]), {}, 2
for index = 1, #KEYS do
  local lists = {}
  for list = 1, 4 do
    lists[list] = { at + 1, at + tonumber(ARGV[at]) }
    at = lists[list][2] + 1
  end
  hashes[index] = lists
end

-- The first new value is unique to this step, so a script that is sent twice runs once.
local first = hashes[1][2][1]
if redis.call('HGET', KEYS[1], ARGV[first]) == ARGV[first + 1] then
  return 1
end

for index, key in ipairs(KEYS) do
  local expected = hashes[index][1]
  for pair = expected[1], expected[2], 2 do
    if (redis.call('HGET', key, ARGV[pair]) or '') ~= ARGV[pair + 1] then
      return 0
    end
  end
end

-- `unpack` fails past some 8,000 values.
local function call_in_parts(command, key, values, from, to)
  for start = from, to, 1000 do
    redis.call(command, key, unpack(values, start, math.min(start + 999, to)))
  end
end

-- Freeing keeps up with retiring, but a small write doesn't pay for all that a large one retired.
local may_free = #ARGV + 2000

-- A server that is out of memory refuses a script's first write and no later one.
local now = tonumber(redis.call('TIME')[1])
for index, key in ipairs(KEYS) do
  local _, written, retired, deleted = unpack(hashes[index])
  call_in_parts('HSET', key, ARGV, written[1], written[2])
  call_in_parts('HDEL', key, ARGV, deleted[1], deleted[2])

  -- Retired fields queue in `q1`, `q2`..., each entry a time and then its fields.
  local ends = redis.call('HMGET', key, 'freed', 'queued')
  local freed, queued = tonumber(ends[1]) or 0, tonumber(ends[2]) or 0
  while freed < queued and may_free > 0 do
    local entry = cmsgpack.unpack(redis.call('HGET', key, 'q' .. freed + 1))
    if entry[1] + grace > now then
      break
    end
    freed = redis.call('HINCRBY', key, 'freed', 1)
    may_free = may_free - #entry
    entry[1] = 'q' .. freed
    call_in_parts('HDEL', key, entry, 1, #entry)
  end
  if retired[1] <= retired[2] then
    local entry = { now }
    for field = retired[1], retired[2] do
      entry[#entry + 1] = ARGV[field]
    end
    redis.call('HSET', key, 'q' .. redis.call('HINCRBY', key, 'queued', 1), cmsgpack.pack(entry))
  end
end
return 1
