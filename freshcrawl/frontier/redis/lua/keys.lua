-- The stored format, and what every other part of the script uses. client.py joins the parts.
--
-- A Lua number holds 53 bits and cjson prints 14 digits of it, so ids, times and weights are
-- stored and returned as strings. Keys, each after the prefix:
--
--   format                  the version of this layout
--   migration               JSON: how far an unfinished migration has come
--   pages, links            hashes: id -> JSON
--   sources                 set of names
--   ids:SOURCE              list of ids, in the order of their arrival
--   census:SOURCE           hash of page counts
--   waiting:SOURCE          sorted set: id -> due time
--   queue                   hash: id -> lane, for queued and leased pages
--   line:LANE:HOST/SOURCE   sorted set: id -> priority, for the pages of one subqueue
--   lines:LANE              sorted set: HOST/SOURCE -> the priority of that subqueue's first page
--   leases                  hash: id -> JSON
--   leased:hosts, leased:sources   hashes: name -> number of open leases
--   hosts, workers, allowances   hashes: name -> JSON (an allowance is a token bucket)
--   notes                   hash: SOURCE\0NAME -> JSON, for get_state and set_state
--   claims                  hash: name of a lock -> the worker that holds it
--   hours                   sorted set: HOUR/SOURCE -> hour
--   tally:HOUR/SOURCE       hash of hourly counts
--   caller:ID               the number and the reply of a connection's last call that wrote

local PREFIX = 'freshcrawl:'

local decode, encode = cjson.decode, cjson.encode
local call = {} -- the operations, by name
local worker, now -- of this call
local wrote = false

local function read(command, key, ...)
  return redis.call(command, PREFIX .. key, ...)
end

local function write(command, key, ...)
  wrote = true
  return redis.call(command, PREFIX .. key, ...)
end

local function load(key, field)
  local text = read('HGET', key, field)
  return text and decode(text)
end

local function save(key, field, value)
  write('HSET', key, field, encode(value))
end

local function fields(key)
  local flat, found = read('HGETALL', key), {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

local function exact(number)
  return string.format('%.17g', number)
end
