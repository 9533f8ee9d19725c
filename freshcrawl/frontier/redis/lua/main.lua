-- The entry point, which makes one call. ARGV[1] is the JSON array
--   [caller, this call's number, the number of its last call that wrote, time, name, arguments...]
-- with false for what is absent, and the reply is [the server's time, whether it wrote, value].
-- The reply MIGRATING means that the call was not made, and must be sent again.

-- How long a caller's last reply is kept: far longer than its retries or its heartbeat interval.
local CALLER_SECONDS = 86400

local request = decode(ARGV[1])
local call_number, last_write, name = request[2], request[3], request[5]
local clock = redis.call('TIME')
local time = string.format('%d.%06d', clock[1], clock[2])
worker, now = request[1], tonumber(request[4] or time)

local stored_format, migration = unpack(read('MGET', 'format', PREFIX .. 'migration'))
local latest = latest_format()
local format = tonumber(stored_format or latest)
if format > latest then return redis.error_reply('NEWERFORMAT ' .. format .. ' ' .. latest) end
if format < latest or migration then
  migrate_one_batch(format, migration)
  return 'MIGRATING'
end

local caller = 'caller:' .. worker
local last_known = tonumber(read('HGET', caller, 'number') or 0)
if last_known == call_number then
  -- The call was done and its reply was lost on the way.
  return '[' .. time .. ',true,' .. read('HGET', caller, 'reply') .. ']'
elseif last_known ~= last_write then
  -- Redis came back from an older snapshot, so it and the worker disagree on who holds what.
  call.leave()
end

local reply = encode(call[name](unpack(request, 6)) or false)
rank_touched_subqueues()
write_page_counts()

if wrote then
  if not stored_format then write('SET', 'format', latest) end
  if name == 'leave' then
    write('DEL', caller)
  else
    write('HSET', caller, 'number', call_number, 'reply', reply)
    write('EXPIRE', caller, CALLER_SECONDS)
  end
end
return '[' .. time .. ',' .. tostring(wrote) .. ',' .. reply .. ']'
