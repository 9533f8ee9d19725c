-- Hosts and allowances, and choosing the pages to lease as far as they permit.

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

local function set_balance(bucket, tokens)
  save('allowances', bucket.name, {tokens = exact(tokens), at = exact(now)})
end

local function balance(bucket)
  local kept = load('allowances', bucket.name)
  if not kept then
    set_balance(bucket, bucket.initial)
    kept = {tokens = bucket.initial, at = now}
  end
  local earned = math.max(0, now - kept.at) * bucket.per_second
  return math.min(tonumber(bucket.burst), kept.tokens + earned)
end

function call.tokens_left(bucket)
  return exact(balance(bucket))
end

-- One call of `lease`: its request, the hosts that it has looked at, and its offer so far.
local LeaseSelector = {}
LeaseSelector.__index = LeaseSelector

function LeaseSelector:host(name)
  if not self.hosts[name] then
    local leases = tonumber(read('HGET', 'leased:hosts', name) or 0)
    self.hosts[name] = {kept = load_host(name), leases = leases}
  end
  return self.hosts[name]
end

function LeaseSelector:wait(reason, seconds)
  self.waits[reason] = math.min(self.waits[reason] or seconds, seconds)
end

-- Whether a line may give a page now. If not, note how long that will last.
function LeaseSelector:can_give(lane, line)
  local name, source = split_line(line)
  local limits = self.host_limits[source]
  if not limits then return false end
  if lane >= FIRST_BUDGETED_LANE and self.tokens < 1 then
    self:wait('token_in', (1 - self.tokens) / self.bucket.per_second)
    return false
  end
  local host = self:host(name)
  local kept = host.kept
  local held_until = math.max(number(kept, 'held_until'), number(kept, 'resting_until'))
  local used_at = math.max(number(kept, 'leased_at'), number(kept, 'turn_at'))
  local delay = math.max(limits[1], number(kept, 'crawl_delay'))
  if held_until > now then
    self:wait('paused_for', held_until - now)
  elseif host.leases >= limits[2] then
    self.busy = true
  elseif delay > 0 and used_at + delay > now then
    self:wait('ready_in', used_at + delay - now)
  else
    return true
  end
  return false
end

function LeaseSelector:take(lane, line)
  local name, source = split_line(line)
  local host = self:host(name)
  local id, priority = unpack(write('ZPOPMAX', line_key(lane, line)))
  rank_line(lane, line)
  save('leases', id, {
    worker = worker, token = self.token, lane = lane, line = line, priority = priority,
  })
  count_leases(line, 1)
  host.leases = host.leases + 1
  host.kept.leased_at = exact(now)
  if self.host_limits[source][1] > 0 or number(host.kept, 'crawl_delay') > 0 then
    save('hosts', name, host.kept)
  end
  if self.bucket and lane >= FIRST_BUDGETED_LANE then
    self.tokens = self.tokens - 1
    set_balance(self.bucket, self.tokens)
  end
  self.leases[#self.leases + 1] = {load('pages', id), lane}
end

-- Lines are ranked by their first page. One that gives only sinks, and one that cannot give stays
-- so for the whole call, so those already passed over keep the top ranks and are looked at once.
function LeaseSelector:serve(lane, limit)
  local passed, window = 0, 1
  while #self.leases < limit do
    local lines = read('ZREVRANGE', 'lines:' .. lane, passed, passed + window - 1)
    if #lines == 0 then return end
    window = window * 2
    for _, line in ipairs(lines) do
      if self:can_give(lane, line) then
        self:take(lane, line)
        window = 1
        break
      end
      passed = passed + 1
    end
  end
end

function call.lease(token, host_limits, limit, lanes, bucket)
  -- Nobody would take back the leases of a worker that has been given up for lost.
  if not is_working() then return {{}, {}, true} end
  rank_touched_lines()
  local selector = setmetatable({
    token = token, host_limits = host_limits, bucket = bucket,
    tokens = bucket and balance(bucket) or math.huge,
    hosts = {}, leases = {}, waits = {}, busy = false,
  }, LeaseSelector)
  for _, lane in ipairs(lanes) do selector:serve(lane, limit) end
  for _, source in ipairs(read('HKEYS', 'leased:sources')) do
    if host_limits[source] then selector.busy = true end
  end
  for reason, seconds in pairs(selector.waits) do selector.waits[reason] = exact(seconds) end
  return {selector.leases, selector.waits, selector.busy}
end
