-- Pages: storing them, counting them and reading them.

-- A page is an array of the fields of PageRow in page.py.
local ID, SOURCE, HOST, SECTION, URL, DEPTH, REQUEST = 1, 2, 3, 4, 5, 6, 7
local WEIGHT, KIND, DUE, TRIED_AT, FAILURES, HISTORY, DETAIL = 8, 9, 10, 11, 12, 13, 14
local NEVER = 'inf'

local count_changes = {} -- source -> name -> amount, written once at the end of the call

local function count(source, name, amount)
  local changes = count_changes[source] or {}
  count_changes[source] = changes
  changes[name] = (changes[name] or 0) + amount
end

local function count_page(page, sign)
  count(page[SOURCE], 'pages', sign)
  if page[KIND] == 'article' then count(page[SOURCE], 'articles', sign) end
  if page[DUE] == NEVER then
    count(page[SOURCE], 'retired', sign)
  elseif page[FAILURES] > 0 then
    count(page[SOURCE], 'failing', sign)
  end
end

local function write_page_counts()
  for source, changes in pairs(count_changes) do
    if (changes.pages or 0) > 0 then write('SADD', 'sources', source) end
    for name, amount in pairs(changes) do
      if amount ~= 0 then write('HINCRBY', 'census:' .. source, name, amount) end
    end
  end
end

local function insert(page)
  save('pages', page[ID], page)
  write('RPUSH', 'ids:' .. page[SOURCE], page[ID])
  count_page(page, 1)
end

-- Make a page that is in no queue wait for its due time, or retire it.
local function wait_or_retire(page)
  if page[DUE] == NEVER then
    write('ZREM', 'waiting:' .. page[SOURCE], page[ID])
  else
    write('ZADD', 'waiting:' .. page[SOURCE], page[DUE], page[ID])
  end
end

local function set_links(id, links)
  if links[1] == '' then write('HDEL', 'links', id) else save('links', id, links) end
end

local function load_pages(ids)
  local pages = {}
  for _, id in ipairs(ids) do pages[#pages + 1] = load('pages', id) or nil end
  return pages
end

call.pages = load_pages

function call.missing(ids)
  local missing = {}
  for _, id in ipairs(ids) do
    if read('HEXISTS', 'pages', id) == 0 then missing[#missing + 1] = id end
  end
  return missing
end

function call.links(id)
  return load('links', id)
end

-- The rank of the first member after (due, id), which may itself have left the set.
local function rank_after(key, due, id)
  local low, high = read('ZCOUNT', key, '-inf', '(' .. due), read('ZCOUNT', key, '-inf', due)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if read('ZRANGE', key, middle, middle)[1] <= id then low = middle + 1 else high = middle end
  end
  return low
end

function call.waiting(source, due_by, after_due, after_id, limit)
  local key = 'waiting:' .. source
  local first = rank_after(key, after_due, after_id)
  local stop = math.min(first + limit, read('ZCOUNT', key, '-inf', due_by))
  return first < stop and load_pages(read('ZRANGE', key, first, stop - 1)) or {}
end

function call.next_due(sources)
  local soonest = math.huge
  for _, source in ipairs(sources) do
    local first = read('ZRANGE', 'waiting:' .. source, 0, 0, 'WITHSCORES')
    if first[1] then soonest = math.min(soonest, tonumber(first[2])) end
  end
  return exact(soonest)
end

function call.page_counts(sources)
  local found = {}
  for _, source in ipairs(sources or read('SMEMBERS', 'sources')) do
    local counts = fields('census:' .. source)
    if counts.pages then found[source] = counts end
  end
  return found
end

local function ids_of(source, first, limit)
  return read('LRANGE', 'ids:' .. source, first, first + limit - 1)
end

function call.scan(source, first, limit)
  return load_pages(ids_of(source, first, limit))
end

function call.plan_rows(source, first, limit)
  local rows = call.scan(source, first, limit)
  for i, p in ipairs(rows) do
    rows[i] = {
      p[ID], p[SECTION], p[KIND], p[DEPTH], p[WEIGHT], p[DUE], p[TRIED_AT], p[FAILURES], p[HISTORY],
    }
  end
  return rows
end

function call.graph(source, first, limit)
  local rows = ids_of(source, first, limit)
  for i, id in ipairs(rows) do
    local links = load('links', id)
    rows[i] = links and {id, links[1]}
  end
  return rows
end
