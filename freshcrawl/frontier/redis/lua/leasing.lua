-- Hosts, token buckets, and choosing the pages to lease within their limits.

local FIRST_BUDGETED_LANE = 2

local function load_host(name)
  return load('hosts', name) or {}
end

local function number(host, field)
  return tonumber(host[field] or 0)
end

call.host = load_host

function call.hosts()
  local hosts = fields('hosts')
  for name, text in pairs(hosts) do hosts[name] = decode(text) end
  return hosts
end

function call.update_host(name, changes)
  local host = load_host(name)
  for field, value in pairs(changes) do host[field] = value end
  save('hosts', name, host)
end

function call.take_turn(name, delay)
  local host = load_host(name)
  local turn = math.max(now, number(host, 'turn_at') + delay, number(host, 'held_until'))
  host.turn_at = exact(turn)
  save('hosts', name, host)
  return exact(turn - now)
end

local function set_tokens(bucket, tokens)
  save('allowances', bucket.name, {tokens = exact(tokens), at = exact(now)})
end

local function tokens_left(bucket)
  local stored = load('allowances', bucket.name)
  if not stored then
    set_tokens(bucket, bucket.initial)
    stored = {tokens = bucket.initial, at = now}
  end
  local earned = math.max(0, now - stored.at) * bucket.per_second
  return math.min(tonumber(bucket.burst), stored.tokens + earned)
end

function call.tokens_left(bucket)
  return exact(tokens_left(bucket))
end

-- The state of one call of `lease`: its request, the hosts that it has read, and its answer so far.
local LeaseSelector = {}
LeaseSelector.__index = LeaseSelector

function LeaseSelector:host(name)
  if not self.hosts[name] then
    local leases = tonumber(read('HGET', 'leased:hosts', name) or 0) - (self.fetched[name] or 0)
    self.hosts[name] = {stored = load_host(name), leases = leases}
  end
  return self.hosts[name]
end

function LeaseSelector:wait(reason, seconds)
  self.waits[reason] = math.min(self.waits[reason] or seconds, seconds)
end

-- Whether a subqueue's first page may be leased now. If not, record how long the wait is.
function LeaseSelector:can_lease(lane, subqueue)
  local name, source = split_subqueue(subqueue)
  local limits = self.host_limits[source]
  if not limits then return false end
  if lane >= FIRST_BUDGETED_LANE and self.tokens < 1 then
    self:wait('token_in', (1 - self.tokens) / self.bucket.per_second)
    return false
  end
  local host = self:host(name)
  local stored = host.stored
  local paused_until = math.max(number(stored, 'held_until'), number(stored, 'resting_until'))
  local used_at = math.max(number(stored, 'leased_at'), number(stored, 'turn_at'))
  local delay = math.max(limits[1], number(stored, 'crawl_delay'))
  if paused_until > now then
    self:wait('paused_for', paused_until - now)
  elseif host.leases >= limits[2] then
    self.busy = true
  elseif delay > 0 and used_at + delay > now then
    self:wait('ready_in', used_at + delay - now)
  else
    return true
  end
  return false
end

function LeaseSelector:take(lane, subqueue)
  local name, source = split_subqueue(subqueue)
  local host = self:host(name)
  local id, priority = unpack(write('ZPOPMAX', subqueue_key(lane, subqueue)))
  rank_subqueue(lane, subqueue)
  save('leases', id, {
    worker = worker, token = self.token, lane = lane, line = subqueue, priority = priority,
  })
  count_leases(subqueue, 1)
  host.leases = host.leases + 1
  host.stored.leased_at = exact(now)
  if self.host_limits[source][1] > 0 or number(host.stored, 'crawl_delay') > 0 then
    save('hosts', name, host.stored)
  end
  if self.bucket and lane >= FIRST_BUDGETED_LANE then
    self.tokens = self.tokens - 1
    set_tokens(self.bucket, self.tokens)
  end
  self.leases[#self.leases + 1] = {load('pages', id), lane}
end

-- Subqueues are ranked by their first page. A lease can only lower a subqueue's rank, and a blocked
-- subqueue stays blocked for the whole call. So the skipped ones keep the top ranks, and an offset
-- is enough to read each of them only once.
function LeaseSelector:lease_from_lane(lane, limit)
  local skipped, window = 0, 1
  while #self.leases < limit do
    local subqueues = read('ZREVRANGE', 'lines:' .. lane, skipped, skipped + window - 1)
    if #subqueues == 0 then return end
    window = window * 2
    for _, subqueue in ipairs(subqueues) do
      if self:can_lease(lane, subqueue) then
        self:take(lane, subqueue)
        window = 1
        break
      end
      skipped = skipped + 1
    end
  end
end

function call.lease(token, host_limits, limit, lanes, bucket, fetched)
  -- A worker that was removed as lost gets no leases, as nobody would queue them again.
  if not has_joined() then return {{}, {}, true} end
  rank_touched_subqueues()
  local selector = setmetatable({
    token = token, host_limits = host_limits, bucket = bucket, fetched = fetched,
    tokens = bucket and tokens_left(bucket) or math.huge,
    hosts = {}, leases = {}, waits = {}, busy = false,
  }, LeaseSelector)
  for _, lane in ipairs(lanes) do selector:lease_from_lane(lane, limit) end
  for _, source in ipairs(read('HKEYS', 'leased:sources')) do
    if host_limits[source] then selector.busy = true end
  end
  for reason, seconds in pairs(selector.waits) do selector.waits[reason] = exact(seconds) end
  return {selector.leases, selector.waits, selector.busy}
end

local function change_each(key, change)
  for name, text in pairs(fields(key)) do
    local value = decode(text)
    if change(value) then save(key, name, value) end
  end
end

function call.set_back(seconds)
  change_each('hosts', function(host)
    local changed = false
    for _, field in ipairs({'held_until', 'resting_until', 'leased_at', 'turn_at'}) do
      if number(host, field) > now then
        host[field], changed = exact(math.max(now, host[field] - seconds)), true
      end
    end
    return changed
  end)
  change_each('allowances', function(bucket)
    bucket.at = exact(math.min(now, number(bucket, 'at')))
    return true
  end)
  change_each('workers', function(other)
    other.began_at = exact(math.min(now, number(other, 'began_at')))
    if other.lost_at - seconds > now then other.lost_at = exact(other.lost_at - seconds) end
    return true
  end)
end
