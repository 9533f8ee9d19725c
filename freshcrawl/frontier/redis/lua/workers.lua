-- Who is working, and taking over from those who no longer are.

local function is_working()
  return read('HEXISTS', 'workers', worker) == 1
end

local function bury(lost)
  for id, text in pairs(fields('leases')) do
    local lease = decode(text)
    if lease.worker == lost then give_back(id, lease) end
  end
  for name, holder in pairs(fields('claims')) do
    if holder == lost then write('HDEL', 'claims', name) end
  end
  write('HDEL', 'workers', lost)
end

local function live_others()
  local live = {}
  for id, text in pairs(fields('workers')) do
    local other = decode(text)
    if id ~= worker then
      if tonumber(other.lost_at) > now then live[#live + 1] = other else bury(id) end
    end
  end
  return live
end

function call.leave()
  if is_working() then bury(worker) end
end

function call.join(job, lease_seconds)
  call.leave()
  local began_at = now
  for _, other in ipairs(live_others()) do
    if other.job == job then began_at = math.min(began_at, tonumber(other.began_at)) end
  end
  local lost_at = exact(now + lease_seconds)
  save('workers', worker, {job = job, began_at = exact(began_at), lost_at = lost_at})
  return exact(began_at)
end

function call.heartbeat(lease_seconds)
  local me = load('workers', worker)
  if me then
    me.lost_at = exact(now + lease_seconds)
    save('workers', worker, me)
  end
  live_others()
  return me ~= false
end

function call.other_workers()
  return #live_others()
end

function call.try_lock(name)
  live_others()
  -- Nobody would take a claim back from a worker that has been given up for lost.
  if is_working() then write('HSETNX', 'claims', name, worker) end
  return read('HGET', 'claims', name) == worker
end

function call.unlock(name)
  if read('HGET', 'claims', name) == worker then write('HDEL', 'claims', name) end
end
