-- scrapy-redis's start_urls key, which belongs to its users and so has no prefix.
-- An entry is read first and removed later, once it is safely a page.

local PEEK = {
  list = function(key, limit) return redis.call('LRANGE', key, 0, limit - 1) end,
  set = function(key, limit) return redis.call('SRANDMEMBER', key, limit) end,
  zset = function(key, limit) return redis.call('ZREVRANGE', key, 0, limit - 1) end,
}
local REMOVE = {
  list = function(key, entry) redis.call('LREM', key, 1, entry) end,
  set = function(key, entry) redis.call('SREM', key, entry) end,
  zset = function(key, entry) redis.call('ZREM', key, entry) end,
}

function call.key_types(keys)
  local types = {}
  for _, key in ipairs(keys) do
    local type = redis.call('TYPE', key).ok
    if type ~= 'none' then types[key] = type end
  end
  return types
end

function call.peek(key, limit)
  local peek = PEEK[redis.call('TYPE', key).ok]
  return peek and peek(key, limit) or {}
end

function call.remove(key, entries)
  local remove = REMOVE[redis.call('TYPE', key).ok]
  if not remove then return end
  wrote = true
  for _, entry in ipairs(entries) do remove(key, entry) end
end
