-- Notes and tallies.

function call.note(key)
  return read('HGET', 'notes', key)
end

function call.set_note(key, text)
  if text then write('HSET', 'notes', key, text) else write('HDEL', 'notes', key) end
end

function call.notes()
  return fields('notes')
end

function call.add_tally(source, hour, counts)
  local name = hour .. '/' .. source
  write('ZADD', 'hours', hour, name)
  for field, amount in pairs(counts) do write('HINCRBY', 'tally:' .. name, field, amount) end
end

function call.tallies(since)
  local tallies = read('ZRANGEBYSCORE', 'hours', since, '+inf')
  for i, name in ipairs(tallies) do tallies[i] = {name, fields('tally:' .. name)} end
  return tallies
end
