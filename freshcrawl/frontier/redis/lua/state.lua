-- Stored state and hourly counts.

local function state_key(source, name)
  return source .. '\0' .. name
end

function call.get_state(source, name)
  return read('HGET', 'notes', state_key(source, name))
end

function call.sources_with_state(sources, name)
  local found = {}
  for _, source in ipairs(sources) do
    if call.get_state(source, name) then found[#found + 1] = source end
  end
  return found
end

function call.set_state(source, name, text)
  local key = state_key(source, name)
  if text then write('HSET', 'notes', key, text) else write('HDEL', 'notes', key) end
end

function call.all_state()
  return fields('notes')
end

function call.add_hourly_counts(source, hour, counts)
  local name = hour .. '/' .. source
  write('ZADD', 'hours', hour, name)
  for field, amount in pairs(counts) do write('HINCRBY', 'tally:' .. name, field, amount) end
end

function call.remove_hourly_counts(source)
  for _, name in ipairs(read('ZRANGE', 'hours', 0, -1)) do
    if string.match(name, '/(.*)') == source then
      write('ZREM', 'hours', name)
      write('DEL', 'tally:' .. name)
    end
  end
end

function call.hourly_counts(since)
  local hours = read('ZRANGEBYSCORE', 'hours', since, '+inf')
  for i, name in ipairs(hours) do hours[i] = {name, fields('tally:' .. name)} end
  return hours
end
