-- Moving pages between the stages: waiting, queued, leased and retired.
--
-- A subqueue holds the queued pages of one lane, host and source, and is named HOST/SOURCE. Stored
-- keys and leases call it a `line`.

local FREE_LANE = 1
local TIE_BREAK = 1e-9 -- relative to a priority: above rounding errors, below real differences

local touched_subqueues = {} -- key -> {lane, name}, where the first page may have changed

local function subqueue_of(page)
  return page[HOST] .. '/' .. page[SOURCE]
end

local function split_subqueue(subqueue)
  return string.match(subqueue, '^([^/]*)/(.*)$')
end

local function subqueue_key(lane, subqueue)
  return 'line:' .. lane .. ':' .. subqueue
end

-- Let the id break ties, so that hosts with equal pages take turns and finish together. Redis
-- orders equal members as text, which is the order of the fraction.
local function rank(id, priority)
  local scale = priority == 0 and TIE_BREAK or math.abs(priority)
  return priority + TIE_BREAK * scale * tonumber('0.' .. id)
end

local function rank_subqueue(lane, subqueue)
  local head = read('ZREVRANGE', subqueue_key(lane, subqueue), 0, 0, 'WITHSCORES')
  if head[1] then
    write('ZADD', 'lines:' .. lane, rank(head[1], tonumber(head[2])), subqueue)
  else
    write('ZREM', 'lines:' .. lane, subqueue)
  end
end

local function change_subqueue(command, lane, subqueue, ...)
  local key = subqueue_key(lane, subqueue)
  write(command, key, ...)
  touched_subqueues[key] = touched_subqueues[key] or {lane, subqueue}
end

local function rank_touched_subqueues()
  for _, place in pairs(touched_subqueues) do rank_subqueue(place[1], place[2]) end
  touched_subqueues = {}
end

local function queue(page, lane, priority)
  count(page[SOURCE], 'queued', write('HSET', 'queue', page[ID], lane))
  change_subqueue('ZADD', lane, subqueue_of(page), priority, page[ID])
end

local function count_leases(subqueue, amount)
  local host, source = split_subqueue(subqueue)
  for key, name in pairs({['leased:hosts'] = host, ['leased:sources'] = source}) do
    if write('HINCRBY', key, name, amount) <= 0 then write('HDEL', key, name) end
  end
end

local function end_lease(id, lease)
  write('HDEL', 'leases', id)
  count_leases(lease.line, -1)
end

local function requeue(id, lease)
  end_lease(id, lease)
  change_subqueue('ZADD', lease.lane, lease.line, lease.priority, id)
end

local function current_lease(id, token)
  local lease = load('leases', id)
  return lease and lease.token == token and lease
end

local function dequeue(page)
  count(page[SOURCE], 'queued', -write('HDEL', 'queue', page[ID]))
end

function call.add(pages, lane)
  for _, page in ipairs(pages) do
    local known = load('pages', page[ID])
    if known then
      known[URL], known[REQUEST] = page[URL], page[REQUEST]
      known[DEPTH] = math.min(known[DEPTH], page[DEPTH])
      save('pages', known[ID], known)
    else
      insert(page)
      queue(page, lane, page[WEIGHT])
    end
  end
end

function call.enqueue(entries, tried_before)
  for _, entry in ipairs(entries) do
    local id, lane, priority = unpack(entry)
    local page = load('pages', id)
    if page and tonumber(page[TRIED_AT]) < tonumber(tried_before) then
      local old_lane = read('HGET', 'queue', id)
      if not old_lane then
        write('ZREM', 'waiting:' .. page[SOURCE], id)
        queue(page, lane, priority)
      elseif lane < tonumber(old_lane) and read('HEXISTS', 'leases', id) == 0 then
        change_subqueue('ZREM', old_lane, subqueue_of(page), id)
        queue(page, lane, priority)
      end
    end
  end
end

function call.record(id, token, visited, links, found, successor, successor_links)
  local lease = current_lease(id, token)
  if not lease then return false end
  end_lease(id, lease)
  local page = load('pages', id)
  count_page(page, -1)
  for _, field in ipairs({URL, KIND, DUE, TRIED_AT, FAILURES, HISTORY, DETAIL}) do
    page[field] = visited[field]
  end
  save('pages', id, page)
  count_page(page, 1)
  dequeue(page)
  wait_or_retire(page)
  if links then set_links(id, links) end
  if successor and read('HEXISTS', 'pages', successor[ID]) == 0 then
    insert(successor)
    wait_or_retire(successor)
    if successor_links then set_links(successor[ID], successor_links) end
  end
  call.add(found, FREE_LANE)
  return true
end

function call.release(id, token)
  local lease = current_lease(id, token)
  if lease then requeue(id, lease) end
end

local function reprioritise(page, lane, priority)
  local lease = load('leases', page[ID])
  if lease then
    lease.priority = priority
    save('leases', page[ID], lease)
  else
    change_subqueue('ZADD', lane, subqueue_of(page), priority, page[ID])
  end
end

function call.update_plan(updates)
  for _, update in ipairs(updates) do
    local id, tried_at, weight, due, priority = unpack(update)
    local page = load('pages', id)
    if page then
      page[WEIGHT] = weight
      if tonumber(page[TRIED_AT]) == tonumber(tried_at) then
        count_page(page, -1)
        if page[DUE] ~= NEVER then page[DUE] = due end
        count_page(page, 1)
        local lane = read('HGET', 'queue', id)
        if lane then reprioritise(page, lane, priority) else wait_or_retire(page) end
      end
      save('pages', id, page)
    end
  end
end

-- Take a page out of whatever stage it is in.
local function withdraw(page)
  local id = page[ID]
  local lane, lease = read('HGET', 'queue', id), load('leases', id)
  if lease then end_lease(id, lease) end
  if lane then change_subqueue('ZREM', lane, subqueue_of(page), id) end
  dequeue(page)
  write('ZREM', 'waiting:' .. page[SOURCE], id)
end

function call.restore(entries)
  for _, entry in ipairs(entries) do
    local page, links = unpack(entry)
    local known = load('pages', page[ID])
    if known then
      withdraw(known)
      count_page(known, -1)
      save('pages', page[ID], page)
      count_page(page, 1)
    else
      insert(page)
    end
    set_links(page[ID], links)
    if tonumber(page[TRIED_AT]) > 0 then
      wait_or_retire(page)
    else
      queue(page, FREE_LANE, page[WEIGHT])
    end
  end
end

-- Remove a source's latest pages. Return false once it has none.
function call.remove_pages(source, limit)
  local ids = read('LRANGE', 'ids:' .. source, -limit, -1)
  for _, page in ipairs(load_pages(ids)) do
    withdraw(page)
    count_page(page, -1)
    write('HDEL', 'pages', page[ID])
    write('HDEL', 'links', page[ID])
  end
  write('LTRIM', 'ids:' .. source, 0, -#ids - 1)
  if #ids > 0 then return true end
  write('DEL', 'census:' .. source)
  write('SREM', 'sources', source)
end

function call.queued(source, lanes, limit)
  local queued = {}
  for _, lane in ipairs(lanes) do
    for _, subqueue in ipairs(read('ZREVRANGE', 'lines:' .. lane, 0, -1)) do
      if #queued < limit and select(2, split_subqueue(subqueue)) == source then
        local ids = read('ZREVRANGE', subqueue_key(lane, subqueue), 0, limit - #queued - 1)
        for _, page in ipairs(load_pages(ids)) do queued[#queued + 1] = {page, lane} end
      end
    end
  end
  return queued
end
